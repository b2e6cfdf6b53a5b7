package projections

import (
	"encoding/binary"
	"fmt"
	"iter"
	"sort"
	"time"

	"wake/events"
	"wake/schemas/event"
)

// Stored is an event's bytes, behind the attributes that filters need, so that filtering decodes no JSON.
type Stored struct {
	Seq, Root   event.Seq
	Time        time.Time
	Subject     event.Subject
	Type, Actor string
	// Body is the message as the log holds it. It is valid only until the iteration goes on.
	Body []byte
}

func encodeStored(m *events.Message) []byte {
	value := binary.AppendVarint(make(key, 0, 256+len(m.Body)).seq(m.Root), m.Time.UnixMicro())
	return append(appendFields(value, m.Subject.Resource, m.Subject.Namespace, m.Subject.Name, m.Type, m.Actor), m.Body...)
}

func decodeStored(seq event.Seq, value []byte) *Stored {
	micros, n := binary.Varint(value[seqSize:])
	s := &Stored{Seq: seq, Root: readSeq(value), Time: time.UnixMicro(micros)}
	s.Body = readFields(value[seqSize+n:], &s.Subject.Resource, &s.Subject.Namespace, &s.Subject.Name, &s.Type, &s.Actor)
	return s
}

func (p *Projection) withStored(seq event.Seq, use func(*Stored) error) error {
	for _, first := range []byte{eventSpace, survivorSpace} {
		if found, err := lookup(p.db, space(first).seq(seq), func(value []byte) error { return use(decodeStored(seq, value)) }); found || err != nil {
			return err
		}
	}
	if h := p.Horizon(); 0 < seq && seq <= h {
		return trimmedError(seq, h)
	}
	return fmt.Errorf("there is no event %d", seq)
}

// Event reads a past event. Of those that were trimmed, it has the one that last put each object at the horizon.
func (p *Projection) Event(seq event.Seq) (*event.Event, error) {
	ev := &event.Event{}
	return ev, p.withStored(seq, func(s *Stored) error { return event.Unmarshal(s.Body, ev) })
}

// Root is the root of a past event. One that was trimmed, and that no object named then, passes for its own.
func (p *Projection) Root(seq event.Seq) (root event.Seq, err error) {
	err = p.withStored(seq, func(s *Stored) error {
		root = s.Root
		return nil
	})
	if IsTrimmed(err) {
		root = seq
		_, err = lookup(p.db, space(oldRootSpace).seq(seq), func(value []byte) error {
			root = readSeq(value)
			return nil
		})
	}
	return root, err
}

// Before finds the last event before a time. It gives 0 if there is none, or if that is earlier than the horizon.
// The log's time never goes backwards, so this needs no index.
func (p *Projection) Before(t time.Time) (_ event.Seq, err error) {
	h := p.currentHorizon()
	if h.seq != 0 && !h.time.Before(t) {
		return 0, nil
	}
	earlier := sort.Search(int(p.Cursor().Seq-h.seq), func(i int) bool {
		var at time.Time
		if err == nil {
			at, err = p.Time(h.seq + event.Seq(i+1))
		}
		return !at.Before(t)
	})
	if IsTrimmed(err) { // meanwhile
		return p.Before(t)
	}
	return h.seq + event.Seq(earlier), err
}

// Query selects the events in (After, Through]. A Subject or a Root narrows it, through an index.
type Query struct {
	After, Through event.Seq
	Subject        event.Subject
	Root           event.Seq
	NewestFirst    bool
}

// History yields the events that a query selects, as far as they are kept; a Subject's begin with the version that it had
// at the horizon. An error is the last thing yielded.
func (p *Projection) History(q Query) iter.Seq2[*Stored, error] {
	index := space(eventSpace)
	if q.Root != 0 {
		index = space(rootSpace).seq(q.Root)
	} else if q.Subject != (event.Subject{}) {
		index = versionsOf(q.Subject)
	}
	return func(yield func(*Stored, error) bool) {
		pass := func(s *Stored) error {
			if (q.Subject == event.Subject{} || s.Subject == q.Subject) && !yield(s, nil) {
				return errStop
			}
			return nil
		}
		err := scan(p.db, index.between(q.After, q.Through), direction(q.NewestFirst), func(k, value []byte) error {
			if k[0] == eventSpace {
				return pass(decodeStored(trailingSeq(k), value))
			}
			return p.withStored(trailingSeq(k), pass)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}
