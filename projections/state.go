package projections

import (
	"bytes"
	"iter"

	"github.com/cockroachdb/pebble/v2"

	"wake/projections/view"
	"wake/schemas/event"
)

// Get reads an object's current version, or gives nil.
func (p *Projection) Get(s event.Subject) (*Record, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if p.viewsAll(s.Resource) && p.view.Lookup(s) == nil {
		return nil, nil
	}
	return currentRecord(p.db, s)
}

// Span is a range of subjects, in their text form.
type Span struct {
	// Prefix is a resource or a namespace with its closing slash, or with Exact a whole subject.
	Prefix string
	Exact  bool
	// From, if set, skips the subjects before it.
	From string
}

// Contains reports whether a subject has the span's prefix.
func (s Span) Contains(subject string) bool {
	return len(subject) >= len(s.Prefix) && subject[:len(s.Prefix)] == s.Prefix && (!s.Exact || len(subject) == len(s.Prefix))
}

// bounds covers the keys that are prefix followed by a subject in the span.
func (s Span) bounds(prefix key) *pebble.IterOptions {
	bounds := prefix.clone().text(s.Prefix).bounds()
	if s.Exact {
		bounds.UpperBound = prefix.clone().text(s.Prefix).end()
	}
	if s.From > s.Prefix {
		bounds.LowerBound = prefix.clone().text(s.From)
	}
	if bytes.Compare(bounds.LowerBound, bounds.UpperBound) > 0 {
		bounds.LowerBound = bounds.UpperBound
	}
	return bounds
}

// Moment is the state just after one event. It must be closed.
type Moment struct {
	Seq event.Seq

	p        *Projection
	snapshot *pebble.Snapshot
	// latest and horizon are the projection's when the snapshot was taken.
	latest  *view.View
	horizon event.Seq
}

// At gives the state just after event seq. For 0, or for an event that has not happened, it gives the present.
// Reading one before the horizon fails.
func (p *Projection) At(seq event.Seq) *Moment {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if seq == 0 || seq > p.cursor.Seq {
		seq = p.cursor.Seq
	}
	return &Moment{Seq: seq, p: p, snapshot: p.db.NewSnapshot(), latest: p.view, horizon: p.horizon.seq}
}

// Close releases the moment.
func (m *Moment) Close() {
	_ = m.snapshot.Close() // it only unlinks the snapshot, and always returns nil
}

// Get reads one object, or gives nil.
func (m *Moment) Get(s event.Subject) (*Record, error) {
	for record, err := range m.Records(Span{Prefix: s.String(), Exact: true}) {
		return record, err
	}
	return nil, nil
}

// Records yields the objects in a span, ordered by subject. An error is the last thing yielded.
func (m *Moment) Records(span Span) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		err := m.walk(span, func(l life) error {
			record, err := m.record(l)
			if err == nil && !yield(record, nil) {
				return errStop
			}
			return err
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// Count counts the objects in a span without reading them.
func (m *Moment) Count(span Span) (count int64, err error) {
	err = m.walk(span, func(life) error {
		count++
		return nil
	})
	return count, err
}

// record reads the version that an object had at the moment.
func (m *Moment) record(l life) (record *Record, err error) {
	if l.current != nil && readSeq(l.current[seqSize:]) <= m.Seq {
		return decodeRecord(l.subject, l.current)
	}
	subject, version, err := m.version(l)
	if err != nil {
		return nil, err
	}
	return m.p.Record(subject, version)
}

// version finds an object's latest put at the moment.
func (m *Moment) version(l life) (subject event.Subject, version event.Seq, err error) {
	if subject, err = event.ParseSubject(string(l.subject)); err != nil {
		return subject, 0, err
	}
	version = l.born
	err = scan(m.snapshot, versionsOf(subject).between(l.born, m.Seq), backward, func(k, op []byte) error {
		if op[0] != opCode(event.Put) {
			return nil
		}
		version = trailingSeq(k)
		return errStop
	})
	return subject, version, err
}
