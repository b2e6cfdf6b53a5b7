// Package backup puts a running cluster in one file, and makes a log from such a file.
//
// Format 1 is three parts:
//
//	"wake-backup 1\n"
//	the body, compressed with Zstandard
//	the SHA-256 of those two, as 32 bytes
//
// The body is a Manifest in JSON, as a field, and then the messages of each stream that the manifest lists, in that
// order. A message is its sequence as a number, and its subject and its data as fields. The number 0 ends a stream.
// A number is an unsigned varint, and a field is a number and that many bytes.
//
// The checksum comes last so that a backup can be sent as it is made, and covers the compressed bytes so that it can
// be checked without understanding them. It finds accidents. It does not stop someone who can write the file.
package backup

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"wake/events"
	"wake/events/stream"
	"wake/events/transfer"
)

const (
	magic  = "wake-backup "
	format = 1
)

// Cluster is what a backup holds besides streams.
type Cluster struct {
	// Server is the one that took the backup, and Version is that server's Wake.
	Server      string       `json:"server"`
	Version     string       `json:"version"`
	PodCIDR     netip.Prefix `json:"podCIDR"`
	ServiceCIDR netip.Prefix `json:"serviceCIDR"`
	// Keys are the files of the key folder.
	Keys map[string][]byte `json:"keys"`
}

// Manifest opens a backup's body.
type Manifest struct {
	Cluster
	Taken time.Time `json:"taken"`
	// Streams start with the log.
	Streams []transfer.Stream `json:"streams"`
}

func appendField(to, field []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(field))), field...)
}

func appendMessage(to []byte, m transfer.Message) []byte {
	return appendField(appendField(binary.AppendUvarint(to, m.Seq), []byte(m.Subject)), m.Data)
}

var endOfStream = []byte{0}

// readHeader says why what follows cannot be read, if it cannot.
func readHeader(r *bufio.Reader) error {
	line, err := r.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return err
	}
	text, isBackup := strings.CutPrefix(strings.TrimSpace(string(line)), magic)
	switch version, err := strconv.Atoi(text); {
	case !isBackup || err != nil:
		return errors.New(`it is not what "wake backup" writes`)
	case version != format:
		return fmt.Errorf("it has format %d, and this Wake reads format %d; use a newer one", version, format)
	}
	return nil
}

// body reads what follows the header.
type body struct {
	*bufio.Reader
	Manifest
}

func openBody(r io.Reader) (*body, error) {
	// With no concurrency it starts no goroutine, so it needs no closing.
	plain, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	b := &body{Reader: bufio.NewReader(plain)}
	manifest, err := b.field()
	if err == nil {
		err = json.Unmarshal(manifest, &b.Manifest)
	}
	if err == nil && (len(b.Streams) == 0 || b.Streams[0].Config.Name != stream.Log) {
		err = errors.New("it lists no log")
	}
	if err != nil {
		return nil, fmt.Errorf("reading its manifest: %w", err)
	}
	return b, nil
}

func (b *body) field() ([]byte, error) {
	size, err := binary.ReadUvarint(b)
	if err != nil {
		return nil, err
	}
	if size > events.MaxMessage {
		return nil, fmt.Errorf("a field claims to have %d bytes", size)
	}
	field := make([]byte, size)
	_, err = io.ReadFull(b, field)
	return field, err
}

// message gives one whose Seq is 0 at the end of a stream.
func (b *body) message() (m transfer.Message, err error) {
	if m.Seq, err = binary.ReadUvarint(b); m.Seq == 0 || err != nil {
		return m, err
	}
	subject, err := b.field()
	if m.Subject = string(subject); err == nil {
		m.Data, err = b.field()
	}
	return m, err
}
