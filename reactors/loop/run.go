package loop

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"wake/projections/view"
	"wake/schemas/event"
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
		r := &runner{Reactor: reactor, source: source, committer: committer, queue: workqueue.NewTypedDelayingQueue[Key]()}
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

// react makes and commits one decision.
func (r *runner) react(ctx context.Context, key Key) error {
	// The time is cut to what an event records, so that the recorded input is the input.
	in := Input{View: r.source.View(), Key: key, Now: time.Now().UTC().Truncate(time.Microsecond)}
	decision := r.Decide(in)
	if len(decision.Changes) > 0 {
		record, err := r.Record(in, decision)
		if err != nil {
			return err
		}
		var last event.Seq
		if decision, last, err = r.commit(ctx, in, decision, record); err != nil {
			return err
		}
		if last != 0 {
			r.queue.Add(key)
		}
	}
	if !decision.WakeAt.IsZero() {
		r.queue.AddAfter(key, time.Until(decision.WakeAt))
	}
	return nil
}

// commit submits a decision or, if a change is refused, what is left of it. It returns the one that was committed.
func (r *runner) commit(ctx context.Context, in Input, d Decision, record *event.Decision) (Decision, event.Seq, error) {
	for {
		last, err := r.committer.Commit(ctx, Submission{Actor: "wake:" + r.Name, Record: record, Changes: d.Changes, Guards: d.Guards})
		refusal, refused := errors.AsType[*Refusal](err)
		if !refused || d.Changes[refusal.Index].Verb == VerbNote {
			return d, last, err
		}
		slog.Debug("a change was refused", "reactor", r.Name, "object", d.Changes[refusal.Index].Subject(), "error", refusal.Err)
		d = Refused(in, d, refusal)
	}
}

// Record is what a decision's events say of it: enough to make it again, and to tell whether the result differs.
func (r Reactor) Record(in Input, d Decision) (*event.Decision, error) {
	digest := sha256.New()
	encoder := json.NewEncoder(digest)
	for _, change := range d.Changes {
		if err := errors.Join(encoder.Encode(change.Subject()), encoder.Encode(change)); err != nil {
			return nil, fmt.Errorf("encoding the change to %s: %w", change.Subject(), err)
		}
	}
	return &event.Decision{
		Reactor: r.Name, Version: r.Version, Key: in.Key.String(), View: in.View.Seq(), Time: metav1.NewMicroTime(in.Now),
		Digest: event.Hash(digest.Sum(nil)),
	}, nil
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
