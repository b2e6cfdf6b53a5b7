package rollout

import (
	"cmp"
	"slices"
	"time"

	"wake/schemas/event"
	"wake/schemas/report"
)

// The ranks of what a rollout may wait for. At any instant, only the first that applies is to blame.
const (
	rankPaused = iota
	rankNewPod
	rankMinReady
	rankOldPod
	rankOther
	ranks
)

// wait is a reason why the rollout was not yet complete.
type wait struct {
	report.RolloutSpan
	rank int
}

func (r *Rollout) waits(facts []fact, lives []*life, now time.Time) (waits []wait) {
	var pause *report.RolloutSpan
	for _, f := range facts {
		switch {
		case f.Subject != r.subject || f.op != event.Put:
		case f.paused && pause == nil:
			pause = &report.RolloutSpan{Stage: report.StagePaused, Start: f.Time, End: now}
		case !f.paused && pause != nil:
			pause.End = f.Time
			waits, pause = append(waits, wait{*pause, rankPaused}), nil
		}
	}
	if pause != nil {
		waits = append(waits, wait{*pause, rankPaused})
	}
	for _, l := range lives {
		for _, span := range l.Stages {
			if l.isNew {
				waits = append(waits, wait{span, rankNewPod})
			} else if r.began.stopsFirst {
				waits = append(waits, wait{span, rankOldPod})
			}
		}
		if l.Ready != 0 {
			waits = append(waits, wait{report.RolloutSpan{Stage: report.StageMinReady, Start: l.readyAt, End: l.readyAt.Add(r.began.minReady)}, rankMinReady})
		}
	}
	return waits
}

// spent shares out the time between two moments. Waits that overlap get equal parts, so the shares add up to the whole.
func spent(waits []wait, from, to time.Time) []report.TimeSpent {
	type edge struct {
		at   time.Time
		step int
		*wait
	}
	var edges []edge
	for _, w := range append(waits, wait{report.RolloutSpan{Stage: report.StageOther, Start: from, End: to}, rankOther}) {
		edges = append(edges, edge{w.Start, 1, &w}, edge{w.End, -1, &w})
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return a.at.Compare(b.at) })

	var waiting [ranks]int
	var byStage [ranks]map[report.RolloutStage]int
	for rank := range byStage {
		byStage[rank] = map[report.RolloutStage]int{}
	}
	totals := map[report.RolloutStage]time.Duration{}
	for _, e := range edges {
		if passed := min(e.at.Sub(from), to.Sub(from)); passed > 0 {
			rank := slices.IndexFunc(waiting[:], func(n int) bool { return n > 0 })
			for stage, n := range byStage[rank] {
				totals[stage] += passed / time.Duration(waiting[rank]) * time.Duration(n)
			}
			from = from.Add(passed)
		}
		waiting[e.rank] += e.step
		byStage[e.rank][e.Stage] += e.step
	}

	shares := []report.TimeSpent{}
	for stage, total := range totals {
		if total > 0 {
			shares = append(shares, report.TimeSpent{Stage: stage, Micros: event.MicrosOf(total)})
		}
	}
	slices.SortFunc(shares, func(a, b report.TimeSpent) int {
		return cmp.Or(cmp.Compare(b.Micros, a.Micros), cmp.Compare(a.Stage, b.Stage))
	})
	return shares
}
