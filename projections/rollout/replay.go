package rollout

import (
	"cmp"
	"context"
	"slices"
	"time"

	"wake/projections"
	"wake/schemas/event"
	"wake/schemas/report"
)

// maxSteps bounds a replay. A pod and the one that it replaces take about twenty.
const maxSteps = 100_000

// Replay tells the whole story. What has not ended is taken to last until now.
func (r *Rollout) Replay(ctx context.Context, now time.Time) (*report.Replay, error) {
	g := &gathering{Rollout: r, answer: &report.Replay{Rollout: r.Rollout}, seen: map[event.Seq]bool{}}
	for _, gather := range []func(context.Context) error{g.causal, g.workloadAsides, g.podAsides} {
		if err := gather(ctx); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(g.facts, func(a, b fact) int { return cmp.Compare(a.Event, b.Event) })

	answer, current := g.answer, r.log.View().Lookup(r.subject)
	answer.Gone = current == nil || current.Object.GetUID() != r.UID
	for _, f := range g.facts {
		answer.Steps = append(answer.Steps, f.RolloutStep)
	}
	now = later(now.UTC().Truncate(time.Microsecond), answer.Steps[len(answer.Steps)-1].Time)
	lives := follow(g.facts, now)
	answer.NewPods, answer.OldPods = rows(lives)
	answer.Until = until(answer, now)
	answer.Spent = spent(r.waits(g.facts, lives, now), answer.Request.Time, answer.Until)

	var err error
	if answer.Origin, err = r.origin(); err != nil {
		return nil, err
	}
	answer.Changes, err = r.changes()
	return answer, err
}

// gathering collects a replay's facts.
type gathering struct {
	*Rollout
	answer *report.Replay
	facts  []fact
	seen   map[event.Seq]bool
}

func (g *gathering) causal(ctx context.Context) error {
	for l, err := range g.consequences(ctx) {
		if err != nil {
			return err
		}
		if err := g.add(l.Event, false); err != nil || g.answer.Truncated {
			return err
		}
	}
	return nil
}

func (g *gathering) add(ev *event.Event, aside bool) error {
	switch {
	case g.seen[ev.ID]:
	case len(g.seen) == maxSteps:
		g.answer.Truncated = true
	case !g.mayRead(ev.Subject):
		g.seen[ev.ID] = true
		g.answer.Hidden++
	default:
		f, err := g.factOf(ev)
		if f.Aside = aside; err == nil && aside && ev.Subject == g.subject && ev.Data.Op == event.Put {
			f.Changes, err = g.changesBy(ev)
		}
		g.facts, g.seen[ev.ID] = append(g.facts, f), true
		return err
	}
	return nil
}

func until(answer *report.Replay, now time.Time) time.Time {
	if answer.End == nil {
		return now
	}
	last := answer.End.Time
	for _, pod := range answer.NewPods {
		for _, span := range pod.Stages {
			if span.Stage == report.StageRouting && answer.Outcome == report.RolloutCompleted {
				last = later(last, span.End)
			}
		}
	}
	return last
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (r *Rollout) origin() (*report.RolloutStep, error) {
	if r.request.Root == r.request.ID {
		return nil, nil
	}
	root, err := r.log.Event(r.request.Root)
	if projections.IsTrimmed(err) {
		return nil, nil
	} else if err != nil || !r.mayRead(root.Subject) {
		return nil, err
	}
	return new(stepOf(root)), nil
}
