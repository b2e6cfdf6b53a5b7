package projections

import (
	"bytes"
	"errors"
	"iter"

	"github.com/cockroachdb/pebble/v2"

	"wake/schemas/event"
)

// Get reads an object's current version, or gives nil. It also gives the sequence at which that was so.
func (p *Projection) Get(s event.Subject) (*Record, event.Seq, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	record, err := currentRecord(p.db, s)
	return record, p.cursor.Seq, err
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

func (s Span) bounds(keyspace byte) *pebble.IterOptions {
	bounds := space(keyspace).text(s.Prefix).bounds()
	if s.Exact {
		bounds.UpperBound = space(keyspace).text(s.Prefix).text("\x01")
	}
	if s.From > s.Prefix {
		bounds.LowerBound = space(keyspace).text(s.From)
		if keyspace == versionSpace && s.From[len(s.From)-1] == 0 {
			// From is the successor of a subject, and here that subject's own keys start with it.
			bounds.LowerBound[len(s.From)] = 1
		}
	}
	if bytes.Compare(bounds.LowerBound, bounds.UpperBound) > 0 {
		bounds.LowerBound = bounds.UpperBound
	}
	return bounds
}

// Moment is the state just after one event. It must be closed.
type Moment struct {
	Seq event.Seq

	p *Projection
	// present is nil for a past moment, which is read from the index of versions instead.
	present *pebble.Snapshot
}

// At gives the state just after event seq. For 0, or for an event that has not happened, it gives the present.
func (p *Projection) At(seq event.Seq) *Moment {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if seq == 0 || seq >= p.cursor.Seq {
		return &Moment{Seq: p.cursor.Seq, p: p, present: p.db.NewSnapshot()}
	}
	return &Moment{Seq: seq, p: p}
}

// Close releases the moment.
func (m *Moment) Close() {
	if m.present != nil {
		_ = m.present.Close() // it only unlinks the snapshot, and always returns nil
	}
}

// Records yields the objects in a span, ordered by subject. An error is the last thing yielded.
func (m *Moment) Records(span Span) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		err := m.walk(span, func(load func() (*Record, error)) error {
			record, err := load()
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
	err = m.walk(span, func(func() (*Record, error)) error {
		count++
		return nil
	})
	return count, err
}

// walk visits each object in a span with a function that reads it, which is valid during the visit.
func (m *Moment) walk(span Span, visit func(load func() (*Record, error)) error) error {
	if m.present != nil {
		return scan(m.present, span.bounds(currentSpace), forward, func(k, value []byte) error {
			return visit(func() (*Record, error) { return decodeRecord(k[1:], value) })
		})
	}
	it, err := m.p.db.NewIter(span.bounds(versionSpace))
	if err != nil {
		return err
	}
	for valid := it.First(); valid && err == nil; {
		object := key(it.Key()[:len(it.Key())-seqSize]).clone()
		if version := lastPut(it, object, m.Seq); version != 0 {
			err = visit(func() (*Record, error) {
				subject, err := event.ParseSubject(string(object[1 : len(object)-1]))
				if err != nil {
					return nil, err
				}
				return m.p.Record(subject, version)
			})
		}
		valid = it.SeekGE(object.bounds().UpperBound)
	}
	if errors.Is(err, errStop) {
		err = nil
	}
	return errors.Join(err, it.Close())
}

// lastPut finds the version that an object had just after event seq, or 0 if it did not exist then.
func lastPut(it *pebble.Iterator, object key, seq event.Seq) event.Seq {
	for valid := it.SeekLT(object.clone().seq(seq + 1)); valid && bytes.HasPrefix(it.Key(), object); valid = it.Prev() {
		switch it.Value()[0] {
		case opCode(event.Put):
			return trailingSeq(it.Key())
		case opCode(event.Delete):
			return 0
		}
	}
	return 0
}
