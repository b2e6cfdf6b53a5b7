package loop

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"wake/projections/view"
)

const (
	// workers is how many keys of one reactor may be in flight. They mostly wait for the disk, and share its syncs.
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

// Run runs reactors until ctx ends.
func Run(ctx context.Context, source Source, committer Committer, reactors ...Reactor) {
	var running sync.WaitGroup
	for _, reactor := range reactors {
		r := &runner{Reactor: reactor, source: source, committer: committer, queue: newQueue(ctx, reactor.Name)}
		for _, key := range r.Initial {
			r.queue.Add(key)
		}
		source.Observe(r.observe)
		context.AfterFunc(ctx, r.queue.ShutDown)
		for range workers {
			running.Go(func() { r.work(ctx) })
		}
	}
	running.Wait()
}

// runner runs one reactor. Its queue holds a key at most once, and gives it to one worker at a time.
type runner struct {
	Reactor
	source    Source
	committer Committer
	queue     workqueue.TypedDelayingInterface[Key]
}

func (r *runner) observe(v *view.View, changes []view.Change) {
	for _, change := range changes {
		err := contain(func() error {
			for _, key := range r.Keys(v, change) {
				r.queue.Add(key)
			}
			return nil
		})
		if err != nil {
			slog.Error("a reactor could not read a change", "reactor", r.Name, "object", change.Subject, "error", err)
		}
	}
}

func (r *runner) work(ctx context.Context) {
	for {
		key, stopped := r.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		switch err := contain(func() error { return r.react(ctx, key) }); {
		case errors.Is(err, ErrStale):
			r.queue.Add(key)
		case err != nil && ctx.Err() == nil:
			slog.Error("a decision failed", "reactor", r.Name, "key", key, "error", err)
			r.queue.AddAfter(key, afterFailure)
		}
		r.queue.Done(key)
	}
}

func (r *runner) react(ctx context.Context, key Key) error {
	// The time is cut to what an event records, so that the recorded input is the input.
	in := Input{View: r.source.View(), Key: key, Now: time.Now().UTC().Truncate(time.Microsecond)}
	outcome, err := r.Sensed(key).React(ctx, in, r.committer)
	if outcome.Again {
		r.queue.Add(key)
	}
	if !outcome.WakeAt.IsZero() {
		r.queue.AddAfter(key, time.Until(outcome.WakeAt))
	}
	return err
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
