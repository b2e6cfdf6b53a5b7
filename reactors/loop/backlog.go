package loop

import (
	"sync/atomic"

	"wake/projections/view"
	"wake/schemas/event"
)

// backlog tells when the reactors are at rest: each has heard of every event, no key waits or is being decided,
// and no errand is under way. A key that waits for a later time does not count.
type backlog struct {
	source Source
	atRest func(event.Seq)

	keys  atomic.Int64
	heard atomic.Uint64
}

func (b *backlog) add() { b.keys.Add(1) }

func (b *backlog) done() {
	b.keys.Add(-1)
	b.check()
}

// observe must be the last observer, so that every key that a view concerns has been added by then.
func (b *backlog) observe(v *view.View, _ []view.Change) {
	b.heard.Store(uint64(v.Seq()))
	b.check()
}

// check reads in the order in which work flows, so that none can slip past it.
func (b *backlog) check() {
	if heard := event.Seq(b.heard.Load()); b.keys.Load() == 0 && b.source.View().Seq() == heard {
		b.atRest(heard)
	}
}
