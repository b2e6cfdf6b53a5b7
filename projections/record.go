package projections

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"wake/schemas/event"
)

// Record is one version of one object, as the log holds it.
type Record struct {
	Subject event.Subject
	Version event.Seq
	Object  []byte
	Sealed  *event.Sealed
}

func recordOf(ev *event.Event) *Record {
	return &Record{Subject: ev.Subject, Version: ev.ID, Object: ev.Data.Object, Sealed: ev.Data.Sealed}
}

// restamped is the same object at a later version, which is how a deletion shows it.
func (r *Record) restamped(seq event.Seq) (*Record, error) {
	object, err := event.WithVersion(r.Object, seq)
	return &Record{Subject: r.Subject, Version: seq, Object: object, Sealed: r.Sealed}, err
}

// encode gives a value of the current keyspace.
func (r *Record) encode(born event.Seq) []byte {
	var sealed event.Sealed
	if r.Sealed != nil {
		sealed = *r.Sealed
	}
	value := make(key, 0, 64+len(sealed.KeyID)+len(sealed.Ciphertext)+len(r.Object))
	return append(appendFields(value.seq(born).seq(r.Version), sealed.Algorithm, sealed.KeyID, string(sealed.Ciphertext)), r.Object...)
}

func decodeRecord(subject, value []byte) (*Record, error) {
	s, err := event.ParseSubject(string(subject))
	var algorithm, keyID, ciphertext string
	r := &Record{Subject: s, Version: readSeq(value[seqSize:]), Object: slices.Clone(readFields(value[2*seqSize:], &algorithm, &keyID, &ciphertext))}
	if algorithm != "" {
		r.Sealed = &event.Sealed{Algorithm: algorithm, KeyID: keyID, Ciphertext: []byte(ciphertext)}
	}
	return r, err
}

// appendFields writes each field after its length.
func appendFields(out []byte, fields ...string) []byte {
	for _, field := range fields {
		out = append(binary.AppendUvarint(out, uint64(len(field))), field...)
	}
	return out
}

// readFields is the inverse of appendFields, and returns what follows. Pebble's checksums vouch for the lengths.
func readFields(in []byte, fields ...*string) []byte {
	for _, field := range fields {
		length, n := binary.Uvarint(in)
		*field, in = string(in[n:][:length]), in[n:][length:]
	}
	return in
}

func currentRecord(r pebble.Reader, s event.Subject) (record *Record, err error) {
	k := space(currentSpace).subject(s)
	_, err = lookup(r, k, func(value []byte) error {
		record, err = decodeRecord(k[1:], value)
		return err
	})
	return record, err
}

// currentVersion gives an object's first and latest put, or zeros.
func currentVersion(r pebble.Reader, s event.Subject) (born, version event.Seq, err error) {
	_, err = lookup(r, space(currentSpace).subject(s), func(value []byte) error {
		born, version = readSeq(value), readSeq(value[seqSize:])
		return nil
	})
	return born, version, err
}

// Record reads the version of an object that event seq put.
func (p *Projection) Record(s event.Subject, seq event.Seq) (*Record, error) {
	ev, err := p.Event(seq)
	if err != nil {
		return nil, err
	}
	if ev.Subject == s {
		return recordOf(ev), nil
	}
	for i := range ev.Data.Notices {
		if record, err := noticeRecord(ev, i); err != nil || record.Subject == s {
			return record, err
		}
	}
	return nil, fmt.Errorf("event %d did not write %s", seq, s)
}
