package projections

import (
	"bytes"
	"cmp"
	"errors"
	"math/bits"
	"slices"
	"strings"

	"wake/schemas/event"
)

// A list at a past moment must not visit every object that has ever existed, so ended lives are kept in an interval
// tree. Sequences are split into aligned blocks of 2, 4, 8 and so on, and a life is filed under the smallest block that
// holds both its ends. It then spans that block's middle, so a block has no more lives than were once alive together;
// and a moment lies in one block of each level, so those few are all that a list reads.

// life is an object from its creation on.
type life struct {
	subject []byte
	born    event.Seq
	// current is its value in the current keyspace, or nil if it has been deleted since.
	current []byte
}

func block(level int, seq event.Seq) key {
	return append(space(lifeSpace), byte(level)).seq(seq >> level)
}

func lifeOf(s event.Subject, born, died event.Seq) key {
	return block(bits.Len64(uint64(born^died)), born).subject(s)
}

func (f *fold) endLife(s event.Subject, born, died event.Seq) {
	f.set(lifeOf(s, born, died), key{}.seq(born).seq(died))
}

// walk visits the objects that a span had at the moment, ordered by subject. A life is valid during its visit.
func (m *Moment) walk(span Span, visit func(life) error) error {
	if m.Seq < m.horizon {
		return trimmedError(m.Seq, m.horizon)
	}
	ended, err := m.ended(span)
	if err != nil {
		return err
	}
	// visitEnded merges them in: those before a subject or, for nil, the rest.
	visitEnded := func(before []byte) (err error) {
		for ; err == nil && len(ended) > 0 && (before == nil || bytes.Compare(ended[0].subject, before) < 0); ended = ended[1:] {
			err = visit(ended[0])
		}
		return err
	}
	var stopped error
	err = m.scanCurrent(span, func(k, value []byte) error {
		if l := (life{k[1:], readSeq(value), value}); l.born <= m.Seq {
			if stopped = visitEnded(l.subject); stopped == nil {
				stopped = visit(l)
			}
		}
		return stopped
	})
	if err == nil && stopped == nil {
		err = visitEnded(nil)
	}
	if errors.Is(err, errStop) {
		return nil
	}
	return err
}

// scanCurrent goes straight to each object that the view knows of. Stepping from key to key would pass every one that
// has been deleted and not yet compacted away, and the longer the log is, the more of those there are.
func (m *Moment) scanCurrent(span Span, visit func(k, value []byte) error) error {
	bounds := span.bounds(space(currentSpace))
	resource, namespace, _ := strings.Cut(strings.TrimSuffix(span.Prefix, "/"), "/")
	if span.Exact || !m.p.viewsAll(resource) {
		return scan(m.snapshot, bounds, forward, visit)
	}
	current, err := m.snapshot.NewIter(bounds)
	if err != nil {
		return err
	}
	for subject := range m.latest.Subjects(resource, namespace, span.From) {
		k := space(currentSpace).subject(subject)
		if !current.SeekGE(k) {
			break // at a failure, which Close reports
		}
		var value []byte
		if value, err = current.ValueAndErr(); err == nil && bytes.Equal(current.Key(), k) {
			err = visit(k, value)
		}
		if err != nil {
			break
		}
	}
	return cmp.Or(current.Close(), err)
}

// ended lists, by subject, the objects that a span had at the moment and that have been deleted since.
func (m *Moment) ended(span Span) (lives []life, err error) {
	// The largest block that has any life holds the whole log.
	for level := bits.Len64(uint64(m.latest.Seq())); level > 0 && m.Seq < m.latest.Seq() && err == nil; level-- {
		prefix := block(level, m.Seq)
		err = scan(m.snapshot, span.bounds(prefix), forward, func(k, value []byte) error {
			if born, died := readSeq(value), trailingSeq(value); born <= m.Seq && m.Seq < died {
				lives = append(lives, life{subject: slices.Clone(k[len(prefix):]), born: born})
			}
			return nil
		})
	}
	slices.SortFunc(lives, func(a, b life) int { return bytes.Compare(a.subject, b.subject) })
	return lives, err
}
