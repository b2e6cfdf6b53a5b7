package events

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"wake/events/stream"
	"wake/schemas/event"
)

const (
	maxBatch   = stream.MaxBatch // events
	batchBytes = 4 << 20         // a batch takes no further proposal once it holds this much
)

// ErrConflict means that a guard or a claim failed. The ledger already holds the event that made it fail.
var ErrConflict = errors.New("lost a race with another write")

// ErrStopped means that the sequencer has ended. A commit that was under way may or may not be on the log.
var ErrStopped = errors.New("the log's sequencer has stopped")

// State is what proposals are checked against.
type State interface {
	// Version is a subject's latest put, or 0 if it does not exist.
	Version(event.Subject) (event.Seq, error)
	// Holder is the subject that holds a claim.
	Holder(claim string) (event.Subject, bool)
	// Root is the root of a past event.
	Root(event.Seq) (event.Seq, error)
}

// Ledger is a State that follows the log: a projection.
type Ledger interface {
	State
	// Await returns once the ledger reflects an event.
	Await(context.Context, event.Seq) error
}

// Draft is an event before it has a place. Its author sets Type, Subject, UID, Actor, Cause and Data.
type Draft struct {
	event.Event
	// Node goes into the NATS subject, so that a consumer can follow one node.
	Node string
}

// Proposal is one decision: its drafts are appended together and in order, or not at all.
type Proposal struct {
	Drafts []Draft
	Guards []event.Guard
}

// Sequencer is the log's only writer. It commits all the proposals that are waiting as one batch, and keeps one batch
// in flight, because only then does the expected sequence protect it.
type Sequencer struct {
	log     *Log
	ledger  Ledger
	tip     tip
	queue   chan *ticket
	stopped chan struct{}
	// proposed is the last event that has been sent to the log.
	proposed atomic.Uint64
}

// ticket is a proposal on its way through the sequencer.
type ticket struct {
	ctx context.Context
	Proposal
	first event.Seq
	err   error
	done  chan struct{}
}

// Lead takes over the log: it appends LeaderElected under a new epoch, and returns once the ledger holds that event
// and so every earlier one. From then on, reading the ledger is linearizable, because Commit waits for it too.
func Lead(ctx context.Context, log *Log, ledger Ledger, server string) (*Sequencer, error) {
	head, err := log.restingHead(ctx)
	if err != nil {
		return nil, err
	}
	s := &Sequencer{log: log, ledger: ledger, queue: make(chan *ticket, maxBatch), stopped: make(chan struct{})}
	s.tip = tip{source: "wake://" + uuid.NewString(), epoch: 1}
	if head != nil {
		if head.DecisionEnd != head.ID {
			return nil, &CorruptionError{head.ID + 1, fmt.Sprintf("the log ends inside a decision that runs to %d", head.DecisionEnd)}
		}
		s.tip = tipAt(head)
		s.tip.epoch++
	}
	elected := &ticket{ctx: ctx, done: make(chan struct{}), Proposal: Proposal{Drafts: []Draft{{Event: event.Event{
		Type: event.TypePrefix + event.LeaderElected, Subject: event.Subject{Resource: "servers.wake", Name: server}, Actor: "wake:sequencer",
		Data: event.Data{Op: event.Note, Reason: fmt.Sprintf("%s leads the log in epoch %d", server, s.tip.epoch)},
	}}}}}
	if _, err := s.commit(ctx, elected); err != nil {
		return nil, err
	}
	return s, elected.err
}

// Commit appends a proposal, and returns its first event's sequence once that is on disk and in the ledger.
// If ctx ends first, the proposal may still be committed.
func (s *Sequencer) Commit(ctx context.Context, p Proposal) (event.Seq, error) {
	if len(p.Drafts) == 0 || len(p.Drafts) > maxBatch {
		return 0, fmt.Errorf("a decision has 1 to %d events, not %d", maxBatch, len(p.Drafts))
	}
	t := &ticket{ctx: ctx, Proposal: p, done: make(chan struct{})}
	for queue := s.queue; ; queue = nil {
		select {
		case queue <- t:
		case <-t.done:
			return t.first, t.err
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-s.stopped:
			return 0, ErrStopped
		}
	}
}

// Proposed is the last event that may be on the log, and so the last that any server can have shown to anyone.
func (s *Sequencer) Proposed() event.Seq { return event.Seq(s.proposed.Load()) }

// Run commits proposals until ctx ends or the log fails.
func (s *Sequencer) Run(ctx context.Context) (err error) {
	defer close(s.stopped)
	var t *ticket
	for err == nil {
		if t == nil {
			select {
			case t = <-s.queue:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		t, err = s.commit(ctx, t)
	}
	return err
}

// commit appends t and whatever else is waiting, and returns the ticket, if any, that did not fit.
// Even a refusal is answered only afterwards, so that its author can see the write that it lost to.
func (s *Sequencer) commit(ctx context.Context, t *ticket) (leftover *ticket, err error) {
	b := newBatch(s.ledger, s.tip, time.Now())
	var tickets []*ticket
	for ; t != nil && b.fits(t.Proposal); t = s.waiting() {
		if t.err = t.ctx.Err(); t.err == nil {
			t.first, t.err = b.add(t.Proposal)
		}
		tickets = append(tickets, t)
	}
	if len(b.messages) > 0 {
		s.proposed.Store(uint64(b.tip.Seq))
		if err := s.log.append(ctx, b.messages); err != nil {
			return nil, err
		}
		s.tip = b.tip
		s.log.announce(b.messages)
		if err := s.ledger.Await(ctx, s.tip.Seq); err != nil {
			return nil, err
		}
	}
	for _, answered := range tickets {
		close(answered.done)
	}
	return t, nil
}

func (s *Sequencer) waiting() *ticket {
	select {
	case t := <-s.queue:
		return t
	default:
		return nil
	}
}
