package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"wake/events"
	"wake/schemas/event"
)

// errLog leaves a writer in doubt whether its proposal was committed.
var errLog = errors.New("the simulated log failed")

// Commit stands where the store expects its sequencer. It puts races and failures before the real one's checks, and
// the invariants behind them.
func (w *world) Commit(ctx context.Context, p events.Proposal) (event.Seq, error) {
	w.race(p)
	if w.Violation != nil || w.strikes("lost write", 100) {
		return 0, errLog
	}
	if w.bug.Proposal != nil {
		w.bug.Proposal(&p)
	}
	w.sleep(time.Millisecond + w.within(10*time.Millisecond))
	first, err := w.sequencer.Commit(ctx, p)
	if errors.Is(err, events.ErrConflict) {
		w.Faults["lost race"]++
	}
	if err != nil {
		return 0, err
	}
	decision := w.Log[first-1:]
	w.checkCauses(decision)
	w.checkRoom()
	w.checkAddresses()
	w.checkBounds(decision[0].Actor)
	if w.strikes("lost answer", 100) {
		return 0, errLog
	}
	return first, nil
}

// race lets others write after a proposal has passed admission, where only its guards and claims protect it.
func (w *world) race(p events.Proposal) {
	// Whoever charges a quota holds a lock until the commit, on which a rival on this goroutine would wait for ever.
	if slices.ContainsFunc(p.Drafts, func(d events.Draft) bool { return d.Type == event.TypePrefix+event.QuotaCharged }) {
		return
	}
	if rival := w.rival; rival != nil {
		w.rival = nil
		rival()
	} else if w.strikes("race", 12) {
		for range 4 {
			w.step()
		}
	}
}

// stage is the projection, and keeps what it folds in place of a log.
type stage struct {
	events.Stage
	log *[]*events.Message
}

func (s stage) Apply(messages []*events.Message) error {
	*s.log = append(*s.log, messages...)
	return s.Stage.Apply(messages)
}
