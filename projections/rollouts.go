package projections

import (
	"encoding/binary"
	"iter"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"wake/schemas/apps"
	"wake/schemas/event"
)

// Turn is an event that begins or ends a rollout. A workload's turns are indexed, as they are few among its events.
type Turn struct {
	Seq event.Seq
	// Type is event.RolloutStarted, event.RolloutCompleted, or event.Deleted for the workload's own end.
	Type string
}

func turnsOf(s event.Subject) key { return space(turnSpace).subject(s).end() }

func startsOf(s event.Subject, revision uint64) key {
	return binary.BigEndian.AppendUint64(space(revisionSpace).subject(s).end(), revision)
}

func (f *fold) indexRollouts(ev *event.Event) error {
	k := apps.RollingKind(ev.Subject.Resource)
	switch turn := strings.TrimPrefix(ev.Type, event.TypePrefix); {
	case k == nil:
	case ev.Data.Op == event.Delete:
		f.set(turnsOf(ev.Subject).seq(ev.ID), []byte(event.Deleted))
	case ev.Data.Op == event.Put && turn == event.RolloutCompleted:
		f.set(turnsOf(ev.Subject).seq(ev.ID), []byte(turn))
	case ev.Data.Op == event.Put && turn == event.RolloutStarted:
		workload, err := k.Decode(ev.Data.Object)
		if err != nil {
			return err
		}
		f.set(turnsOf(ev.Subject).seq(ev.ID), []byte(turn))
		f.set(startsOf(ev.Subject, apps.LatestRevision(workload)).seq(ev.ID), []byte(turn))
	}
	return nil
}

// Turns yields the turns of the workload that a query names. An error is the last thing yielded.
func (p *Projection) Turns(q Query) iter.Seq2[Turn, error] {
	return p.turns(turnsOf(q.Subject).between(q.After, q.Through), direction(q.NewestFirst))
}

// Starts is Turns, for only the starts of one revision. It has several if the workload's name was used again.
func (p *Projection) Starts(q Query, revision uint64) iter.Seq2[Turn, error] {
	return p.turns(startsOf(q.Subject, revision).between(q.After, q.Through), direction(q.NewestFirst))
}

func (p *Projection) turns(bounds *pebble.IterOptions, d direction) iter.Seq2[Turn, error] {
	return func(yield func(Turn, error) bool) {
		err := scan(p.db, bounds, d, func(k, value []byte) error {
			if !yield(Turn{trailingSeq(k), string(value)}, nil) {
				return errStop
			}
			return nil
		})
		if err != nil {
			yield(Turn{}, err)
		}
	}
}
