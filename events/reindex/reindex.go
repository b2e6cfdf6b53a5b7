// Package reindex keeps start-up after a crash from growing with the log.
//
// JetStream stores a stream as numbered blocks of records, with an index that it saves at a clean stop and about every
// two minutes. If one record is newer than the index, it discards the index and reads every block twice. So before it
// starts, this package adds the newer records to the saved index.
//
// The index is only a cache, and no block is written here. Whatever is not a plain run of appends, such as a torn
// record, a deletion or another version of the format, is left to JetStream. The tests hold the result against the
// index that JetStream itself would have saved.
package reindex

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// CatchUp brings up to date the index of the stream that is stored in dir, while JetStream is not running.
// After an error JetStream starts as it would have without the call.
func CatchUp(dir string) error {
	s := store{dir: filepath.Join(dir, "msgs"), stream: filepath.Base(dir)}
	x, err := s.readIndex()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	saved := x.last
	if err := s.extend(x); err != nil || x.last == saved {
		return err
	}
	return s.writeIndex(x)
}

// store is the folder of a stream's blocks and index.
type store struct{ dir, stream string }

// extend adds to an index all the records that follow its last.
func (s store) extend(x *index) error {
	number := x.lastBlock().number
	if sum, err := s.lastChecksum(number); err != nil {
		return err
	} else if sum != x.checksum {
		records, err := s.readBlock(number)
		if err != nil {
			return err
		}
		known := slices.IndexFunc(records, func(r record) bool { return r.seq == x.last && r.checksum == x.checksum })
		if known < 0 {
			return fmt.Errorf("block %d lacks message %d, with which the index ends", number, x.last)
		}
		if err := x.add(number, records[known+1:]); err != nil {
			return err
		}
	}
	for {
		number++
		records, err := s.readBlock(number)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		if err := x.add(number, records); err != nil {
			return err
		}
	}
}
