// Package simulation runs a whole cluster from a seed, on one goroutine, and checks that it is safe and converges.
//
// The reactors, admission, transactions, the sequencer's checks and the projection are the server's own. The log, the
// nodes and the users are not, and the clock is testing/synctest's, which Kubernetes' libraries obey too.
//
// This file has the course of a run. crews.go interleaves decisions, and log.go commits them. users.go and faults.go
// disturb the cluster, and machine.go plays its nodes. safety.go, bounds.go and converged.go judge it.
package simulation

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"wake/events"
	"wake/reactors/loop"
	"wake/schemas/nodelink"
)

// Invariant is something that must hold in every run.
type Invariant string

// The invariants. docs/simulation.md spells them out.
const (
	Room         Invariant = "no node is overbooked"
	Addresses    Invariant = "no address is given twice"
	Surge        Invariant = "no workload exceeds its surge"
	Availability Invariant = "no rollout takes more pods down than it may"
	Causes       Invariant = "every cause precedes its effect"
	Decisions    Invariant = "no decision fails by itself"
	History      Invariant = "the past reads as it was"
	Quiet        Invariant = "the log goes quiet"
	Wakefulness  Invariant = "no reactor misses a change"
	Convergence  Invariant = "the cluster converges"
)

// Violation is the first breach of an invariant, which ends a run.
type Violation struct {
	Invariant Invariant
	Detail    string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("it is false that %s: %s", v.Invariant, v.Detail)
}

// Bug is a fault to plant, which shows that the invariants can fail. The zero value plants none.
type Bug struct {
	// Reactor may alter each of the server's reactors, and Proposal each write on its way to the sequencer.
	Reactor  func(*loop.Reactor)
	Proposal func(*events.Proposal)
}

// Result is what came of a run.
type Result struct {
	// Violation is nil if all was well.
	Violation *Violation
	Log       []*events.Message
	// Faults counts those that struck, by name.
	Faults map[string]int
	// remarks are what users and faults did, by the number of events before them.
	remarks map[int][]string
}

// Story lists the events, with what users and faults did between them.
func (r *Result) Story() string {
	var story strings.Builder
	for i := range len(r.Log) + 1 {
		for _, remark := range r.remarks[i] {
			fmt.Fprintf(&story, "-- %s\n", remark)
		}
		if i < len(r.Log) {
			m := r.Log[i]
			fmt.Fprintf(&story, "%d %s %s %s by %s, cause %d: %s\n", m.ID, m.Time.UTC().Format("15:04:05.000"), m.Type, m.Subject, m.Actor, m.Cause, m.Data.Reason)
		}
	}
	return story.String()
}

// Run plays one seed. Runs must not overlap, since uids and names come from sources that the process shares.
func Run(t *testing.T, seed uint64, bug Bug) (result *Result) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, dir, seed, bug)
		w.play()
		result = w.Result
	})
	return result
}

const (
	// moves is how many things users and faults do in a run.
	moves = 22
	// quietFor outlasts every back-off, toleration and deadline that the run's objects have.
	quietFor = 2 * time.Minute
	// idleFor is how long a cluster that has converged is watched for work that comes round seldom.
	idleFor = 25 * time.Hour
)

// play goes on to the end after a violation, but nothing is then decided or committed any more.
func (w *world) play() {
	w.found()
	w.stormy = true
	for range moves {
		w.move()
		w.interlude()
	}
	w.stormy = false
	w.suspendCronJobs()

	// Users' repairs would wake a reactor that had overlooked something, so the cluster comes to rest without them first.
	for _, m := range w.machines {
		w.switchOn(m)
	}
	w.rest()
	w.repair()
	w.rest()
	w.checkConverged()
	w.idle()
	w.checkHistory()
}

// interlude mostly leaves a move unfinished, so that the next overlaps it.
func (w *world) interlude() {
	switch n := w.random.IntN(20); {
	case n < 11:
		for range w.random.IntN(40) {
			w.step()
		}
	case n < 18:
		w.pass(w.within(12 * time.Second))
	default:
		w.pass(w.within(time.Minute))
	}
}

// idle has nothing happen for a long time.
func (w *world) idle() {
	seen := len(w.Log)
	if w.pass(idleFor); len(w.Log) > seen {
		m := w.Log[seen]
		w.violate(Quiet, "long after the cluster had converged, %s appended %s on %s", m.Actor, m.Type, m.Subject)
	}
}

// rest waits for the log to go quiet. A new leader looks at everything afresh, and must then find nothing to do.
func (w *world) rest() {
	for left := quietFor; left > 0 && w.Violation == nil; left = quietFor - time.Since(w.Log[len(w.Log)-1].Time.Time) {
		w.pass(left)
	}
	seen := len(w.Log)
	w.remark("the log is quiet; a new leader takes over")
	w.changeLeader()
	if w.pass(2 * nodelink.DefaultGrace); len(w.Log) > seen {
		m := w.Log[seen]
		w.violate(Wakefulness, "only after a restart did %s append %s on %s", m.Actor, m.Type, m.Subject)
	}
}
