package projections

import (
	"encoding/binary"
	"encoding/json"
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
	found, err := lookup(p.db, space(eventSpace).seq(seq), func(value []byte) error { return use(decodeStored(seq, value)) })
	if err == nil && !found {
		return fmt.Errorf("there is no event %d", seq)
	}
	return err
}

// Event reads a past event.
func (p *Projection) Event(seq event.Seq) (*event.Event, error) {
	ev := &event.Event{}
	return ev, p.withStored(seq, func(s *Stored) error { return json.Unmarshal(s.Body, ev) })
}

// Root is the root of a past event.
func (p *Projection) Root(seq event.Seq) (root event.Seq, err error) {
	err = p.withStored(seq, func(s *Stored) error {
		root = s.Root
		return nil
	})
	return root, err
}

// Before finds the last event before a time, or 0. The log's time never goes backwards, so this needs no index.
func (p *Projection) Before(t time.Time) (_ event.Seq, err error) {
	earlier := sort.Search(int(p.Cursor().Seq), func(i int) (later bool) {
		if err == nil {
			err = p.withStored(event.Seq(i+1), func(s *Stored) error {
				later = !s.Time.Before(t)
				return nil
			})
		}
		return later
	})
	return event.Seq(earlier), err
}

// Query selects the events in (After, Through]. A Subject or a Root narrows it, through an index.
type Query struct {
	After, Through event.Seq
	Subject        event.Subject
	Root           event.Seq
	NewestFirst    bool
}

// History yields the events that a query selects. An error is the last thing yielded.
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
