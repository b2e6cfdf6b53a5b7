// Package looptest is a cluster in memory, with a clock of its own, for testing reactors.
//
// It uses the real views and the kinds' real defaults, and stands in for the loop and the API server.
// It does not validate, and its only admission is World.Refuse.
package looptest

import (
	"testing"
	"time"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/event"
)

// World is the cluster. Tests act on it as users with Put and Delete, then let its reactors Settle.
type World struct {
	Now  time.Time
	View *view.View
	// Log is every event so far; event n is Log[n-1].
	Log []*event.Event
	// Refuse, if set, is asked about each of the reactors' changes.
	Refuse func(loop.Change) error

	t      testing.TB
	agenda *loop.Agenda
}

// New starts an empty cluster that runs these reactors.
func New(t testing.TB, reactors ...loop.Reactor) *World {
	w := &World{
		Now: time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC), View: view.Empty(),
		t: t, agenda: loop.NewAgenda(reactors...),
	}
	w.agenda.Begin()
	return w
}

// Event finds an event by its sequence.
func (w *World) Event(seq event.Seq) *event.Event { return w.Log[seq-1] }

// Since lists the events after seq.
func (w *World) Since(seq event.Seq) []*event.Event { return w.Log[seq:] }

// Input is what a reactor would be given for a key now.
func (w *World) Input(key loop.Key) loop.Input { return loop.Input{View: w.View, Key: key, Now: w.Now} }

// Due counts the keys that wait to be run.
func (w *World) Due() int { return w.agenda.Due() }

// Step runs the nth waiting key, and commits its decision.
func (w *World) Step(n int) {
	w.t.Helper()
	j, r := w.agenda.Take(n)
	in := w.Input(j.Key)
	d := r.Sensed(j.Key).Decide(in)
	if len(d.Changes) > loop.MaxChanges {
		w.t.Fatalf("%s made %d changes in one decision", r.Name, len(d.Changes))
	}
	for i, c := range d.Changes {
		if w.Refuse == nil {
			break
		}
		if err := w.Refuse(c); err != nil {
			d = loop.Refused(in, d, &loop.Refusal{Index: i, Err: err})
			break
		}
	}
	before := w.View.Seq()
	for _, c := range d.Changes {
		w.apply("wake:"+r.Name, in.View, c)
	}
	w.agenda.Done(j, loop.Outcome{Again: w.View.Seq() != before, WakeAt: d.WakeAt})
}

// Settle runs the reactors until none has a key waiting, and fails the test if they never stop.
func (w *World) Settle() {
	w.t.Helper()
	for steps := 0; w.Due() > 0; steps++ {
		if steps > 20_000 {
			w.t.Fatalf("the reactors do not converge; the last event is %s on %s", w.Event(w.View.Seq()).Type, w.Event(w.View.Seq()).Subject)
		}
		w.Step(0)
	}
}

// Advance moves the clock, and makes the keys whose time has come wait to be run.
func (w *World) Advance(d time.Duration) {
	w.Now = w.Now.Add(d)
	w.agenda.Reach(w.Now)
}
