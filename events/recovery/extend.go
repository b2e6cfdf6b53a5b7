package recovery

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// ExtendIndex keeps start-up after a crash from growing with the stream. After an error JetStream starts as it would
// have without the call.
//
// JetStream saves its index at a clean stop and about every two minutes. If one record is newer, it discards the index
// and reads every block twice. So the newer records are added here. Whatever is not a plain run of appends, such as
// a torn record, a deletion or another version of the format, is left to JetStream.
func ExtendIndex(streamDir string) error {
	s := storeIn(streamDir)
	x, err := s.readIndex()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	savedLast, savedBlocks := x.last, len(x.blocks)
	if err := s.extend(x); err != nil || x.last == savedLast {
		return err
	}
	if err := s.checkStart(x); err != nil {
		return err
	}
	// A killed process may have left records in the page cache alone. If a power cut took them and not the index,
	// JetStream would keep their places empty for good.
	for _, b := range x.blocks[savedBlocks-1:] {
		if err := s.syncBlock(b.number); err != nil {
			return err
		}
	}
	return s.writeIndex(x)
}

// extend adds to an index all the records that follow its last.
func (s store) extend(x *index) error {
	number := x.lastBlock().number
	if last, err := s.lastChecksum(number); err != nil {
		return err
	} else if last != x.checksum {
		records, err := s.readBlock(number)
		if err != nil {
			return err
		}
		known := slices.IndexFunc(records, func(r record) bool { return r.checksum == x.checksum })
		if known < 0 {
			return fmt.Errorf("block %d lacks the record with which the index ends", number)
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

// checkStart notices a purge that the crash cut short. One that rewrites the first block leaves no record of itself.
func (s store) checkStart(x *index) error {
	records, err := s.readBlock(x.blocks[0].number)
	if err == nil && !slices.ContainsFunc(records, func(r record) bool { return r.seq == x.first }) {
		err = fmt.Errorf("message %d, with which the index begins, is gone", x.first)
	}
	return err
}
