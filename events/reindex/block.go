package reindex

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"
)

// A block is a row of records, and may be compressed as a whole, but for its last checksum. A record is, little-endian:
//
//	size (4)  sequence (8)  time (8)  subject's size (2)  subject  [headers' size (4)  headers]  body  checksum (8)
//
// The top bit of the size says that there are headers. The checksum leaves out the three sizes.
const (
	seqAt, timeAt, subjectSizeAt, subjectAt = 4, 12, 20, 22

	hasHeaders      = 1 << 31
	headersSizeSize = 4
	checksumSize    = highwayhash.Size64
)

type checksum [checksumSize]byte

// sum is JetStream's checksum, which is keyed with the name of what it guards.
func sum(name string, parts ...[]byte) checksum {
	key := sha256.Sum256([]byte(name))
	digest, _ := highwayhash.New64(key[:]) // fails only for a key of another size
	for _, part := range parts {
		digest.Write(part)
	}
	return checksum(digest.Sum(nil))
}

// record is what an index needs to know of a message.
type record struct {
	seq, size uint64
	time      int64
	subject   string
	checksum  checksum
}

func (s store) blockPath(number uint64) string {
	return filepath.Join(s.dir, fmt.Sprint(number, ".blk"))
}

// lastChecksum spares a start after a clean stop the reading of a whole block.
func (s store) lastChecksum(number uint64) (last checksum, err error) {
	file, err := os.Open(s.blockPath(number))
	if err != nil {
		return last, err
	}
	defer file.Close()
	if _, err = file.Seek(-checksumSize, io.SeekEnd); err == nil {
		_, err = io.ReadFull(file, last[:])
	}
	return last, err
}

func (s store) readBlock(number uint64) ([]record, error) {
	data, err := os.ReadFile(s.blockPath(number))
	if err != nil {
		return nil, err
	}
	var compression server.CompressionInfo
	skip, err := compression.UnmarshalMetadata(data)
	if err == nil && skip > 0 {
		data, err = compression.Algorithm.Decompress(data[skip:])
	}
	var records []record
	for name := fmt.Sprint(s.stream, "-", number); err == nil && len(data) > 0; {
		var r record
		r, err = parseRecord(name, data)
		records, data = append(records, r), data[r.size:]
	}
	if err != nil {
		return nil, fmt.Errorf("block %d: %w", number, err)
	}
	return records, nil
}

var errTorn = errors.New("a record is cut short or damaged")

// parseRecord reads the record with which data begins, in the block of that name.
func parseRecord(block string, data []byte) (record, error) {
	if len(data) < subjectAt {
		return record{}, errTorn
	}
	order := binary.LittleEndian
	size := int(order.Uint32(data) &^ hasHeaders)
	subjectEnd := subjectAt + int(order.Uint16(data[subjectSizeAt:]))
	contentAt, checksumAt := subjectEnd, size-checksumSize
	if order.Uint32(data)&hasHeaders != 0 {
		contentAt += headersSizeSize
	}
	if size > len(data) || contentAt > checksumAt {
		return record{}, errTorn
	}
	subject := data[subjectAt:subjectEnd]
	want := sum(block, data[seqAt:subjectSizeAt], subject, data[contentAt:checksumAt])
	if !bytes.Equal(want[:], data[checksumAt:size]) {
		return record{}, errTorn
	}
	return record{
		seq: order.Uint64(data[seqAt:]), size: uint64(size), time: int64(order.Uint64(data[timeAt:])),
		subject: string(subject), checksum: want,
	}, nil
}
