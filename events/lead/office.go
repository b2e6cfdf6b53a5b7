// Package lead decides which server runs the sequencer, and makes reads on any server linearizable.
//
// The server whose replica leads the log's stream takes office. JetStream's word on that is only a hint, since a
// deposed replica goes on believing it for some seconds. The proof is a committed write to the fence, a stream of its
// own, which keeps those writes out of history. A term claims the fence, appends LeaderElected, and writes the fence
// again before it serves. So when a later write to the fence succeeds, no other term has acknowledged anything.
//
// A lone server has one term, for as long as it runs, and needs no fence.
package lead

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"wake/events"
	"wake/events/latch"
	"wake/schemas/event"
)

const (
	// glance is how often a server asks its own replica whether it leads.
	glance = 25 * time.Millisecond
	// afterFailure keeps a server whose term went wrong from taking the next at once.
	afterFailure = 500 * time.Millisecond
)

var errNotLeading = errors.New("this server's replica no longer leads the log's stream")

// Replica is this server's part of a replicated log.
type Replica interface {
	Leads() bool
	StepDown()
}

// Config is what an Office draws on.
type Config struct {
	Log    *events.Log
	Ledger events.Ledger
	Self   Server
	// Replica is nil for a lone server, which uses none of what follows.
	Replica Replica
	Conn    *nats.Conn
	// Fit says why this server should leave the lead to another, or gives nil.
	Fit func(context.Context) error
}

// Server is a server's name, and the URL of its API.
type Server struct {
	Name string `json:"name"`
	API  string `json:"api"`
}

// Office is one server's part in leading.
type Office struct {
	config Config
	term   latch.Latch[*term]
	others others
}

// New makes an office, which does nothing before Run.
func New(config Config) *Office { return &Office{config: config} }

// Run takes office whenever it falls to this server, until ctx ends. It fails if the log does, beyond another server's help.
func (o *Office) Run(ctx context.Context) error {
	replica := o.config.Replica
	if replica == nil {
		return o.serve(ctx)
	}
	defer replica.StepDown()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return o.others.watch(ctx, o.config.Conn) })
	group.Go(func() error {
		for await(ctx, replica.Leads) == nil {
			err := o.serve(ctx)
			if ctx.Err() != nil || errors.As(err, new(*events.CorruptionError)) {
				return err
			}
			slog.Info("this server does not lead", "because", err)
			if !errors.Is(err, errNotLeading) && !errors.Is(err, events.ErrSuperseded) {
				replica.StepDown()
				_ = await(ctx, after(afterFailure)) // the loop sees the end of ctx
			}
		}
		return ctx.Err()
	})
	return group.Wait()
}

// serve runs one term, and says why it ended.
func (o *Office) serve(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	t := &term{ctx: ctx, ledger: o.config.Ledger, self: o.config.Self}
	t.ctx, t.resign = context.WithCancelCause(ctx)
	group.Go(func() error {
		<-t.ctx.Done()
		return context.Cause(t.ctx)
	})
	if replica := o.config.Replica; replica != nil {
		t.fence, t.confirmations = newFence(o.config.Conn), make(chan chan<- struct{}, maxWaiting)
		group.Go(func() error {
			if err := await(ctx, func() bool { return !replica.Leads() }); err != nil {
				return err
			}
			return errNotLeading
		})
	}
	group.Go(func() error {
		if err := o.begin(ctx, t); err != nil {
			return err
		}
		if t.fence != nil {
			slog.Info("this server leads")
			group.Go(t.confirm)
			group.Go(func() error { return t.proclaim(o.config.Conn) })
			group.Go(func() error { return t.answer(o.config.Conn) })
		}
		o.term.Hold(t.ctx, t)
		return t.sequencer.Run(ctx)
	})
	return group.Wait()
}

func (o *Office) begin(ctx context.Context, t *term) (err error) {
	if t.fence != nil {
		if err := o.config.Fit(ctx); err != nil {
			return err
		}
		if err := t.fence.write(ctx); err != nil {
			return fmt.Errorf("claiming the lead: %w", err)
		}
	}
	if t.sequencer, err = events.Lead(ctx, o.config.Log, o.config.Ledger, o.config.Self.Name); err != nil || t.fence == nil {
		return err
	}
	t.began = t.sequencer.Proposed()
	// The claim may have been sent long ago, and have landed after a later term's. This write shows that none has
	// claimed the fence since the event above, which in turn has superseded every earlier term's sequencer.
	return t.fence.write(ctx)
}

// Commit appends a proposal if this server leads. It fails with events.ErrStopped if not, or if the term ends first.
func (o *Office) Commit(ctx context.Context, p events.Proposal) (event.Seq, error) {
	t, ok := o.term.Peek()
	if !ok {
		return 0, events.ErrStopped
	}
	return t.sequencer.Commit(ctx, p)
}

// Await returns once this server leads.
func (o *Office) Await(ctx context.Context) error {
	_, err := o.term.Await(ctx)
	return err
}

// WhileLeading runs work in each of this server's terms, with a context that ends with the term, until ctx ends.
// If work fails, a lone server fails with it, and any other leaves the lead to a peer.
func (o *Office) WhileLeading(ctx context.Context, work func(context.Context) error) error {
	for {
		t, err := o.term.Await(ctx)
		if err != nil {
			return err
		}
		during, end := context.WithCancel(t.ctx)
		stop := context.AfterFunc(ctx, end)
		if err := work(during); err != nil && during.Err() == nil {
			slog.Error("a leader's work failed", "error", err)
			t.resign(err)
		}
		<-during.Done()
		stop()
	}
}

// await returns once a condition holds, or ctx ends.
func await(ctx context.Context, holds func() bool) error {
	for ticks := time.Tick(glance); ctx.Err() == nil && !holds(); {
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
	return ctx.Err()
}

func after(d time.Duration) func() bool {
	deadline := time.Now().Add(d)
	return func() bool { return time.Now().After(deadline) }
}
