package events

import (
	"context"
	"time"

	"wake/schemas/event"
)

// Stage is the state that a rehearsal checks proposals against, and the only one that its events reach.
type Stage interface {
	State
	Apply([]*Message) error
}

// Rehearsal stands in for the sequencer: it checks and stamps proposals in the same way, and appends nothing.
type Rehearsal struct {
	stage Stage
	clock func() time.Time
	tip   tip
}

// Rehearse starts a rehearsal just after an event.
func (l *Log) Rehearse(ctx context.Context, after event.Seq, stage Stage, clock func() time.Time) (*Rehearsal, error) {
	last, err := l.Read(ctx, after)
	if err != nil {
		return nil, err
	}
	return &Rehearsal{stage, clock, tipAt(last)}, nil
}

// RehearseFromStart starts a rehearsal on an empty stage, in place of a log.
func RehearseFromStart(stage Stage, clock func() time.Time) *Rehearsal {
	return &Rehearsal{stage, clock, tip{source: "wake://rehearsal", epoch: 1}}
}

// Commit applies a proposal to the stage, and returns its first event's sequence.
func (r *Rehearsal) Commit(_ context.Context, p Proposal) (event.Seq, error) {
	b := newBatch(r.stage, r.tip, r.clock())
	first, err := b.add(p)
	if err != nil {
		return 0, err
	}
	r.tip = b.tip
	return first, r.stage.Apply(b.messages)
}
