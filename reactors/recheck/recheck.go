// Package recheck makes recorded decisions again, and tells whether today's reactors decide the same.
//
// It can, because a reactor is a pure function, and each of its events records the input and a digest of the output.
package recheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/event"
	"wake/schemas/report"
)

// batchLength is how many decisions are sorted at a time. They are committed in another order than their views had.
const batchLength = 1024

// Views gives the views that reactors once had.
type Views interface {
	// Horizon is the earliest that can be had.
	Horizon() event.Seq
	ViewAt(ctx context.Context, seq event.Seq) (*view.View, error)
	Advance(ctx context.Context, v *view.View, seq event.Seq) (*view.View, error)
}

// Checker checks the decisions among the events that it is given. It is for one goroutine.
type Checker struct {
	Views    Views
	Reactors []loop.Reactor
	// Tell gets each verdict, at the latest during Flush.
	Tell func(report.Verdict) error

	batch []recorded
	// lastEnd identifies the decision that was last added.
	lastEnd event.Seq
	// base is the earliest view of the last batch, from which the next one's are cheap to reach.
	base *view.View
}

type recorded struct {
	*event.Decision
	first event.Seq
}

// Add takes the next event, in the order of the log. It ignores one that no reactor made.
func (c *Checker) Add(ctx context.Context, ev *event.Event) error {
	if ev.Data.Decision == nil || ev.DecisionEnd == c.lastEnd {
		return nil
	}
	c.batch, c.lastEnd = append(c.batch, recorded{ev.Data.Decision, ev.ID}), ev.DecisionEnd
	if len(c.batch) < batchLength {
		return nil
	}
	return c.Flush(ctx)
}

// Flush checks the decisions that are waiting.
func (c *Checker) Flush(ctx context.Context) (err error) {
	slices.SortStableFunc(c.batch, func(a, b recorded) int { return cmp.Compare(a.View, b.View) })
	v := c.base
	for i, d := range c.batch {
		if d.View >= c.Views.Horizon() {
			v, err = c.reach(ctx, v, d.View)
		}
		if d.View < c.Views.Horizon() { // its input has been trimmed, perhaps just now
			v = nil
			continue
		} else if err != nil {
			return fmt.Errorf("rebuilding the view at event %d: %w", d.View, err)
		}
		if i == 0 {
			c.base = v
		}
		if err := errors.Join(c.Tell(c.judge(v, d)), ctx.Err()); err != nil {
			return err
		}
	}
	c.batch = c.batch[:0]
	return nil
}

func (c *Checker) reach(ctx context.Context, from *view.View, seq event.Seq) (*view.View, error) {
	switch {
	case seq == 0:
		return view.Empty(), nil
	case from == nil || from.Seq() > seq:
		return c.Views.ViewAt(ctx, seq)
	}
	return c.Views.Advance(ctx, from, seq)
}

func (c *Checker) judge(v *view.View, d recorded) report.Verdict {
	verdict := report.Verdict{Event: d.first, Reactor: d.Reactor, Key: d.Key, View: d.View, RecordedVersion: d.Version}
	i := slices.IndexFunc(c.Reactors, func(r loop.Reactor) bool { return r.Name == d.Reactor })
	if i < 0 {
		verdict.Problem = "this server has no such reactor"
		return verdict
	}
	verdict.Version = c.Reactors[i].Version
	if again, err := decide(c.Reactors[i], v, d.Decision); err != nil {
		verdict.Problem = err.Error()
	} else {
		verdict.Same = again.Digest == d.Digest
	}
	return verdict
}

func decide(r loop.Reactor, v *view.View, d *event.Decision) (_ *event.Decision, err error) {
	if r, err = r.AsOf(d); err != nil {
		return nil, err
	}
	in := loop.Input{View: v, Now: d.Time.UTC()}
	if d.Key != "" {
		if in.Key, err = event.ParseSubject(d.Key); err != nil {
			return nil, err
		}
	}
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("the reactor panics: %v", problem)
		}
	}()
	return r.Record(in, r.Decide(in))
}
