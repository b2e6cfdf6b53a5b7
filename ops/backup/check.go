package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"hash"
	"io"

	"wake/schemas/event"
	"wake/schemas/report"
)

// ErrDamaged means that a backup is not what was written.
var ErrDamaged = errors.New("it is cut short or damaged: its checksum does not match")

// Check reads a backup to its end, and describes it if it is whole.
func Check(r io.Reader) (*report.Backup, *Manifest, error) {
	sum := &trailedSum{hash: sha256.New()}
	in := bufio.NewReader(io.TeeReader(r, sum))
	if err := readHeader(in); err != nil {
		return nil, nil, err
	}
	b, unreadable := openBody(in)
	// Damage is the likelier cause of a body that makes no sense, and the clearer thing to be told.
	if _, err := io.Copy(io.Discard, in); err != nil {
		return nil, nil, err
	}
	if !bytes.Equal(sum.hash.Sum(nil), sum.trailer) {
		return nil, nil, ErrDamaged
	}
	if unreadable != nil {
		return nil, nil, unreadable
	}
	return &report.Backup{
		Taken: b.Taken, Server: b.Server, Version: b.Version, First: event.Seq(b.Streams[0].First), Last: event.Seq(b.Streams[0].Last),
		Bytes: sum.size, Checksum: event.Hash(sum.trailer),
	}, &b.Manifest, nil
}

// trailedSum hashes all that is written to it but the last bytes, which should be that hash.
type trailedSum struct {
	hash    hash.Hash
	trailer []byte
	size    int64
}

func (s *trailedSum) Write(p []byte) (int, error) {
	s.trailer, s.size = append(s.trailer, p...), s.size+int64(len(p))
	if early := len(s.trailer) - sha256.Size; early > 0 {
		s.hash.Write(s.trailer[:early])
		s.trailer = append(s.trailer[:0], s.trailer[early:]...)
	}
	return len(p), nil
}
