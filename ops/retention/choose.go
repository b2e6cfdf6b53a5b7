package retention

import (
	"cmp"
	"context"
	"time"

	"wake/events"
	"wake/projections"
	"wake/schemas/event"
)

// These bound one trim, and with it the room that an archive needs before any is freed, and the work that a crash loses.
const (
	maxEvents       = 100_000
	defaultMaxBytes = 64 << 20
)

// choose picks the events to trim now. If there are none, it says when there will be, as far as that can be known.
func (t *Trimmer) choose(ctx context.Context, now time.Time) (cut events.Range, due time.Time, err error) {
	log := t.Store.Log()
	start, err := log.Start(ctx)
	if err != nil {
		return cut, due, err
	}
	size, err := log.Size(ctx)
	if err != nil {
		return cut, due, err
	}
	var last event.Seq
	taken := 0
	// worthwhile means that more than records of trims would go. Without it an idle cluster would trim those for ever.
	worthwhile := false
	for stored, err := range t.Store.Projection().History(projections.Query{After: start.Seq, Through: start.Seq + maxEvents}) {
		if err != nil {
			return cut, due, err
		}
		if !worthwhile && stored.Subject != event.TrimSubject {
			if due = t.Policy.due(size, stored.Time); due.IsZero() || (t.Policy.Age != 0 && due.After(now)) {
				return cut, due, nil
			}
			worthwhile = true
		} else if worthwhile && (taken >= cmp.Or(t.maxBytes, defaultMaxBytes) || !t.Policy.drops(now.Sub(stored.Time), size)) {
			break
		}
		last, taken, size = stored.Seq, taken+len(stored.Body), size-min(size, uint64(len(stored.Body)))
	}
	if !worthwhile {
		return cut, time.Time{}, nil
	}
	// A decision is folded whole, so it goes whole.
	ev, err := t.Store.Projection().Event(last)
	if err != nil {
		return cut, due, err
	}
	return events.Range{First: start.Seq + 1, Last: ev.DecisionEnd}, due, nil
}
