package recovery

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// An index file is the magic, the fields of an index as varints, its checksum, and a checksum of the file.
const (
	indexFile = "index.db"
	magic     = "\x0b\x04" // the second byte is the format's version
)

// index is what JetStream knows of a stream without reading it.
type index struct {
	extent
	subjects map[string]subject
	blocks   []block
	// checksum is the last record's.
	checksum checksum
}

// extent is a run of messages with no gap. Times are in nanoseconds.
type extent struct {
	first, last, bytes  uint64
	firstTime, lastTime int64
}

type subject struct{ count, firstBlock, lastBlock uint64 }

// block's times count from the stream's first.
type block struct {
	number uint64
	extent
}

func (x *index) lastBlock() *block { return &x.blocks[len(x.blocks)-1] }

// add takes note of records that were appended to the last block, or to a new one.
func (x *index) add(number uint64, records []record) error {
	for _, r := range records {
		// A record of a deletion has a high bit of its sequence set.
		if r.seq != x.last+1 {
			return fmt.Errorf("in block %d, message %d is not followed by the next", number, x.last)
		}
		age := r.time - x.firstTime
		if x.lastBlock().number != number {
			x.blocks = append(x.blocks, block{number, extent{first: r.seq, firstTime: age}})
		}
		b := x.lastBlock()
		b.last, b.lastTime, b.bytes = r.seq, age, b.bytes+r.size
		x.last, x.lastTime, x.bytes, x.checksum = r.seq, r.time, x.bytes+r.size, r.checksum

		s, known := x.subjects[r.subject]
		if !known {
			s.firstBlock = number
		}
		x.subjects[r.subject] = subject{s.count + 1, s.firstBlock, number}
	}
	return nil
}

func (s store) writeIndex(x *index) error {
	data := x.encode()
	seal := newHasher(s.stream).sum(data)
	return os.WriteFile(filepath.Join(s.dir, indexFile), append(data, seal[:]...), 0o600)
}

func (s store) readIndex() (*index, error) {
	data, err := os.ReadFile(filepath.Join(s.dir, indexFile))
	if err != nil {
		return nil, err
	}
	end := len(data) - checksumSize
	if end < 0 || newHasher(s.stream).sum(data[:end]) != checksum(data[end:]) {
		return nil, errors.New("the index is cut short or damaged")
	}
	return decodeIndex(data[:end])
}

func (x *index) encode() []byte {
	data := []byte(magic)
	numbers := func(values ...uint64) {
		for _, v := range values {
			data = binary.AppendUvarint(data, v)
		}
	}
	ends := func(e extent) {
		data = binary.AppendVarint(binary.AppendUvarint(data, e.first), e.firstTime)
		data = binary.AppendVarint(binary.AppendUvarint(data, e.last), e.lastTime)
	}
	numbers(x.last-x.first+1, x.bytes)
	ends(x.extent)
	numbers(uint64(len(x.subjects)))
	for name, s := range x.subjects {
		numbers(uint64(len(name)))
		data = append(data, name...)
		numbers(s.count, s.firstBlock, s.lastBlock)
	}
	numbers(uint64(len(x.blocks)))
	for _, b := range x.blocks {
		numbers(b.number, b.bytes)
		ends(b.extent)
		numbers(0, 0, 0) // of its messages, how many are deleted, will expire, and are scheduled
	}
	numbers(x.lastBlock().number)
	return append(data, x.checksum[:]...)
}

func decodeIndex(data []byte) (*index, error) {
	data, known := bytes.CutPrefix(data, []byte(magic))
	if !known {
		return nil, errors.New("the index has an unknown format")
	}
	d, x := &decoder{rest: data}, &index{subjects: map[string]subject{}}
	count := d.number()
	x.extent = d.extent()
	for n := d.number(); n > 0 && !d.failed; n-- {
		name := string(d.take(d.number()))
		x.subjects[name] = subject{d.number(), d.number(), d.number()}
	}
	for n := d.number(); n > 0 && !d.failed; n-- {
		x.blocks = append(x.blocks, block{d.number(), d.extent()})
		d.expect(0, 0, 0)
	}
	if len(x.blocks) > 0 {
		d.expect(x.lastBlock().number)
	}
	copy(x.checksum[:], d.take(checksumSize))
	if d.failed || len(d.rest) > 0 || len(x.blocks) == 0 || count != x.last-x.first+1 || x.lastBlock().bytes == 0 {
		return nil, errors.New("the index is not that of a plain run of messages")
	}
	return x, nil
}

// decoder gives zeros once it has failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) take(size uint64) (taken []byte) {
	if d.failed = d.failed || size > uint64(len(d.rest)); !d.failed {
		taken, d.rest = d.rest[:size], d.rest[size:]
	}
	return taken
}

func (d *decoder) number() uint64 { return varint(d, binary.Uvarint) }
func (d *decoder) time() int64    { return varint(d, binary.Varint) }

func varint[T any](d *decoder, parse func([]byte) (T, int)) (value T) {
	parsed, size := parse(d.rest)
	if d.failed = d.failed || size <= 0; !d.failed {
		value, d.rest = parsed, d.rest[size:]
	}
	return value
}

func (d *decoder) extent() extent {
	return extent{bytes: d.number(), first: d.number(), firstTime: d.time(), last: d.number(), lastTime: d.time()}
}

func (d *decoder) expect(values ...uint64) {
	for _, want := range values {
		if d.number() != want {
			d.failed = true
		}
	}
}
