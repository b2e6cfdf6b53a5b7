package loop

import (
	"cmp"
	"slices"
	"time"

	"wake/projections/view"
)

// Agenda is what Run keeps in queues, for whoever runs reactors one decision at a time and on a clock of their own.
type Agenda struct {
	reactors []Reactor
	due      []Job
	waiting  map[Job]bool
	timers   map[Job]time.Time
}

// Job is a key of one of an agenda's reactors.
type Job struct {
	reactor int
	Key     Key
}

// NewAgenda starts with nothing to do.
func NewAgenda(reactors ...Reactor) *Agenda {
	return &Agenda{reactors: reactors, waiting: map[Job]bool{}, timers: map[Job]time.Time{}}
}

// Begin makes the reactors' initial keys due.
func (a *Agenda) Begin() {
	for i, r := range a.reactors {
		for _, key := range r.Initial {
			a.add(Job{i, key})
		}
	}
}

// Observe makes due the keys that changes concern.
func (a *Agenda) Observe(v *view.View, changes []view.Change) {
	for _, change := range changes {
		for i, r := range a.reactors {
			for _, key := range r.concerned(v, change) {
				a.add(Job{i, key})
			}
		}
	}
}

func (a *Agenda) add(j Job) {
	if !a.waiting[j] {
		a.waiting[j], a.due = true, append(a.due, j)
	}
}

// Due counts the jobs that wait to be run.
func (a *Agenda) Due() int { return len(a.due) }

// Take removes the nth of them, oldest first.
func (a *Agenda) Take(n int) (Job, Reactor) {
	j := a.due[n]
	a.due = slices.Delete(a.due, n, n+1)
	delete(a.waiting, j)
	return j, a.reactors[j.reactor]
}

// Done records what came of a job's decision.
func (a *Agenda) Done(j Job, outcome Outcome) {
	if outcome.Again {
		a.add(j)
	}
	if a.timers[j] = outcome.WakeAt; outcome.WakeAt.IsZero() {
		delete(a.timers, j)
	}
}

// Next is the first time for which a job waits, if any does.
func (a *Agenda) Next() (first time.Time, ok bool) {
	for _, at := range a.timers {
		if !ok || at.Before(first) {
			first, ok = at, true
		}
	}
	return first, ok
}

// Reach makes due, in a fixed order, the jobs whose time has come.
func (a *Agenda) Reach(now time.Time) {
	var woken []Job
	for j, at := range a.timers {
		if !at.After(now) {
			woken = append(woken, j)
			delete(a.timers, j)
		}
	}
	slices.SortFunc(woken, func(a, b Job) int { return cmp.Or(a.reactor-b.reactor, a.Key.Compare(b.Key)) })
	for _, j := range woken {
		a.add(j)
	}
}
