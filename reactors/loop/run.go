package loop

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"

	"wake/projections/view"
	"wake/schemas/event"
)

const (
	// workers is how many keys of one reactor may be in flight, besides those that wait for a webhook.
	// They mostly wait for the disk, and share its syncs.
	workers = 16
	// afterFailure is the wait before a key is run again, if its reactor panicked or the log failed it.
	afterFailure = 5 * time.Second
)

// Source is a projection of the log.
type Source interface {
	View() *view.View
	// Observe calls a function at once with every object, and then with each new view and the changes that made it.
	Observe(func(*view.View, []view.Change))
}

// Run runs reactors until ctx ends. It calls atRest, which must not block, with each event after which none has anything left to do.
func Run(ctx context.Context, source Source, committer Committer, atRest func(event.Seq), reactors ...Reactor) {
	var running sync.WaitGroup
	left := &backlog{source: source, atRest: atRest}
	for _, reactor := range reactors {
		r := &runner{Reactor: reactor, source: source, committer: committer, queue: newQueue(ctx, reactor.Name, left), backlog: left, running: &running}
		for _, key := range r.Initial {
			r.queue.Add(key)
		}
		source.Observe(r.observe)
		context.AfterFunc(ctx, r.queue.ShutDown)
		for range workers {
			running.Go(func() { r.work(ctx) })
		}
	}
	source.Observe(left.observe)
	running.Wait()
}

// runner runs one reactor. Its queue holds a key at most once, and gives it to one worker at a time.
type runner struct {
	Reactor
	source    Source
	committer Committer
	queue     workqueue.TypedDelayingInterface[Key]
	backlog   *backlog
	running   *sync.WaitGroup
	errands   errands
}

func (r *runner) observe(v *view.View, changes []view.Change) {
	for _, change := range changes {
		err := contain(func() error {
			for _, key := range r.concerned(v, change) {
				r.queue.Add(key)
			}
			return nil
		})
		if err != nil {
			slog.Error("a reactor could not read a change", "reactor", r.Name, "object", change.Subject, "error", err)
		}
	}
}

// work takes keys until it has had to wait for a webhook. Another worker then takes its place, so the keys that a slow
// webhook matches cannot use up the workers.
func (r *runner) work(ctx context.Context) {
	var relieved atomic.Bool
	working := WithWaiter(ctx, func(waiting context.Context, call func(context.Context) error) error {
		if !relieved.Swap(true) {
			r.running.Go(func() { r.work(ctx) })
		}
		return call(waiting)
	})
	for !relieved.Load() {
		key, stopped := r.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		var outcome Outcome
		err := contain(func() (err error) {
			outcome, err = r.react(working, key)
			return err
		})
		r.conclude(ctx, key, outcome, err)
		r.queue.Done(key)
		r.backlog.done()
	}
}

func (r *runner) react(ctx context.Context, key Key) (Outcome, error) {
	underWay := r.errands.of(key)
	// The time is cut to what an event records, so that the recorded input is the input.
	in := Input{View: r.source.View(), Key: key, Now: time.Now().UTC().Truncate(time.Microsecond)}
	if r.Independent {
		return aside{r, in, underWay}.react(ctx)
	}
	return r.Sensed(key).React(ctx, in, spreader{r.committer})
}

// conclude queues a key again if what came of its decision calls for that.
func (r *runner) conclude(ctx context.Context, key Key, outcome Outcome, err error) {
	switch {
	case outcome.Again, errors.Is(err, ErrStale):
		r.queue.Add(key)
	case err != nil && ctx.Err() == nil:
		slog.Error("a decision failed", "reactor", r.Name, "key", key, "error", err)
		r.queue.AddAfter(key, afterFailure)
	}
	if !outcome.WakeAt.IsZero() {
		r.queue.AddAfter(key, time.Until(outcome.WakeAt))
	}
}

// contain turns a panic into an error. An object that trips a reactor is on the log for good,
// so letting it end the process would end every later one too.
func contain(f func() error) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("panic: %v\n%s", problem, debug.Stack())
		}
	}()
	return f()
}
