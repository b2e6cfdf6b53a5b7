package rollout

import (
	"context"
	"errors"
	"slices"

	"wake/projections"
	"wake/schemas/event"
)

// A rollout that never ends has no end of asides, so each object's are bounded.
const (
	// maxAsides is how many are kept, besides the one that ends the search.
	maxAsides = 50
	// maxSearch is how many events that are not the rollout's own are looked at to find them.
	maxSearch = 2000
)

// workloadAsides adds what others did to the workload during the rollout: a scale, a pause, or what ended it.
func (g *gathering) workloadAsides(ctx context.Context) error {
	q := g.after(g.request.ID)
	if g.End != nil {
		q.Through = g.End.Event
	}
	byOthers := func(s *projections.Stored) bool { return s.Actor != g.start.Actor }
	if _, err := g.search(ctx, q, byOthers, func(*projections.Stored) bool { return false }); err != nil || g.End == nil {
		return err
	}
	return g.addAside(g.End.Event)
}

// podAsides adds what befell each new pod before it was ready. A crash is a root of its own, as is a node's arrival,
// and so the readiness and the endpoint that follow are not the request's.
func (g *gathering) podAsides(ctx context.Context) error {
	settles := func(s *projections.Stored) bool { return is(s.Type, event.PodReady) || is(s.Type, "Pod"+event.Deleted) }
	for _, f := range slices.Clip(g.facts) {
		if !is(f.Type, "Pod"+event.Created) {
			continue
		}
		q := projections.Query{Subject: f.Subject, After: f.Event, Through: g.head}
		settled, err := g.search(ctx, q, func(*projections.Stored) bool { return true }, settles)
		if err == nil && settled != 0 {
			err = g.endpointsAfter(ctx, settled)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// endpointsAfter adds the changes of routing that an aside caused.
func (g *gathering) endpointsAfter(ctx context.Context, cause event.Seq) error {
	root, err := g.log.Root(cause)
	if err != nil {
		return err
	}
	routes := func(s *projections.Stored) bool {
		var ev event.Event
		return isSlice(s.Subject) && event.Unmarshal(s.Body, &ev) == nil && ev.Cause == cause
	}
	_, err = g.search(ctx, projections.Query{Root: root, After: cause, Through: g.head}, routes, routes)
	return err
}

// search adds the wanted events of a query, as far as the first that ends it. It returns that one if it is an aside.
func (g *gathering) search(ctx context.Context, q projections.Query, wanted, ends func(*projections.Stored) bool) (event.Seq, error) {
	looked, kept := 0, 0
	for stored, err := range g.log.History(q) {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
		switch own, last := g.seen[stored.Seq], ends(stored); {
		case own && last:
			return 0, nil
		case own:
			continue
		case last:
			return stored.Seq, g.addAside(stored.Seq)
		case looked == maxSearch:
			g.answer.Truncated = true
			return 0, nil
		}
		if looked++; !wanted(stored) {
			continue
		}
		if kept++; kept > maxAsides {
			g.answer.Truncated = true
		} else if err := g.addAside(stored.Seq); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

func (g *gathering) addAside(seq event.Seq) error {
	ev, err := g.log.Event(seq)
	if err != nil {
		return err
	}
	return g.add(ev, true)
}
