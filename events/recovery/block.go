package recovery

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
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

	blockSuffix = ".blk"
)

type checksum [checksumSize]byte

// hasher makes JetStream's checksums, which are keyed with the name of what they guard.
type hasher struct{ digest hash.Hash }

func newHasher(name string) hasher {
	key := sha256.Sum256([]byte(name))
	digest, _ := highwayhash.New64(key[:]) // fails only for a key of another size
	return hasher{digest}
}

func (h hasher) sum(parts ...[]byte) checksum {
	h.digest.Reset()
	for _, part := range parts {
		h.digest.Write(part)
	}
	return checksum(h.digest.Sum(nil))
}

// record is what an index needs to know of a message.
type record struct {
	seq, size uint64
	time      int64
	subject   string
	checksum  checksum
}

func (s store) blockPath(number uint64) string {
	return filepath.Join(s.dir, fmt.Sprint(number, blockSuffix))
}

func (s store) blockHasher(number uint64) hasher { return newHasher(fmt.Sprint(s.stream, "-", number)) }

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

func (s store) syncBlock(number uint64) error {
	file, err := os.Open(s.blockPath(number))
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// plainBlock gives a block's records as they were written, and says whether the file holds them compressed.
func (s store) plainBlock(number uint64) (data []byte, compressed bool, err error) {
	if data, err = os.ReadFile(s.blockPath(number)); err != nil {
		return nil, false, err
	}
	var compression server.CompressionInfo
	skip, err := compression.UnmarshalMetadata(data)
	if err == nil && skip > 0 {
		data, err = compression.Algorithm.Decompress(data[skip:])
	}
	if err != nil {
		return nil, false, fmt.Errorf("block %d: %w", number, err)
	}
	return data, skip > 0, nil
}

// readBlock gives at least one record.
func (s store) readBlock(number uint64) (records []record, err error) {
	data, _, err := s.plainBlock(number)
	if err != nil {
		return nil, err
	}
	for h := s.blockHasher(number); len(data) > 0 || len(records) == 0; {
		r, err := parseRecord(h, data)
		if err != nil {
			return nil, fmt.Errorf("block %d: %w", number, err)
		}
		records, data = append(records, r), data[r.size:]
	}
	return records, nil
}

var errTorn = errors.New("a record is cut short or damaged")

// parseRecord reads the record with which data begins.
func parseRecord(h hasher, data []byte) (record, error) {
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
	want := h.sum(data[seqAt:subjectSizeAt], subject, data[contentAt:checksumAt])
	if !bytes.Equal(want[:], data[checksumAt:size]) {
		return record{}, errTorn
	}
	return record{
		seq: order.Uint64(data[seqAt:]), size: uint64(size), time: int64(order.Uint64(data[timeAt:])),
		subject: string(subject), checksum: want,
	}, nil
}
