package simulation

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/projections/view"
	"wake/reactors/commit"
	"wake/reactors/loop"
)

// A run that needs more of either is taken never to end. Those that do end make a few hundred events.
const (
	maxEvents    = 3000
	maxDecisions = 100_000
)

// crew is one reactor, and all that it loses in a crash.
type crew struct {
	reactor loop.Reactor
	// machine is the node whose agent this is, or nil for a reactor of the server.
	machine *machine
	agenda  *loop.Agenda
	// busy are the keys that are being decided, and hindered those whose last decision met a fault.
	busy     map[loop.Job]*decision
	hindered map[loop.Job]bool
}

func (c *crew) running() bool { return c.machine == nil || c.machine.on }

// decision has taken its input, which grows stale until it is concluded.
type decision struct {
	*world
	crew    *crew
	job     loop.Job
	reactor loop.Reactor
	in      loop.Input
	// again is whether its key has come due meanwhile.
	again bool
}

func (w *world) observe(v *view.View, changes []view.Change) {
	w.views, w.changes = append(w.views, v), changes
	for _, c := range w.crews {
		c.agenda.Observe(v, changes)
	}
}

// restart has a crew forget its queue, its timers and the decisions that it was about to commit.
func (w *world) restart(c *crew) {
	w.pending = slices.DeleteFunc(w.pending, func(d *decision) bool { return d.crew == c })
	c.agenda, c.busy, c.hindered = loop.NewAgenda(c.reactor), map[loop.Job]*decision{}, map[loop.Job]bool{}
	c.agenda.Begin()
	c.agenda.Observe(w.view(), w.view().AsChanges())
}

func (w *world) changeLeader() {
	w.term = now()
	for _, c := range w.crews {
		if c.machine == nil {
			w.restart(c)
		}
	}
}

// step begins or concludes one decision, of any reactor. It reports false if there is none.
func (w *world) step() bool {
	due := slices.DeleteFunc(slices.Clone(w.crews), func(c *crew) bool { return !c.running() || c.agenda.Due() == 0 })
	switch {
	case w.Violation != nil, len(due)+len(w.pending) == 0:
		return false
	case len(due) == 0, len(w.pending) > 0 && w.oneIn(6):
		i := w.random.IntN(len(w.pending))
		d := w.pending[i]
		w.pending = slices.Delete(w.pending, i, i+1)
		d.conclude()
	default:
		w.begin(oneOf(w, due...))
	}
	return true
}

// begin gives a key to one decision at a time, as the loop does.
func (w *world) begin(c *crew) {
	job, reactor := c.agenda.Take(w.random.IntN(c.agenda.Due()))
	if d := c.busy[job]; d != nil {
		d.again = true
		return
	}
	d := &decision{world: w, crew: c, job: job, in: loop.Input{View: w.view(), Key: job.Key, Now: now()}, reactor: reactor.Sensed(job.Key)}
	if c.busy[job] = d; w.stormy && w.oneIn(2) {
		w.pending = append(w.pending, d)
	} else {
		d.conclude()
	}
}

func (d *decision) conclude() {
	defer func() {
		if problem := recover(); problem != nil {
			d.violate(Decisions, "%s panicked on %s: %v\n%s", d.reactor.Name, d.job.Key, problem, debug.Stack())
		}
	}()
	if d.decided++; d.decided > maxDecisions || len(d.Log) > maxEvents {
		d.violate(Quiet, "there have been %d decisions, and the last event is %s on %s", d.decided, d.Log[len(d.Log)-1].Type, d.Log[len(d.Log)-1].Subject)
	}
	delete(d.crew.hindered, d.job)
	outcome, err := d.reactor.React(d.ctx, d.in, commit.Committer{Store: d.store, Registry: d})
	switch {
	case errors.Is(err, loop.ErrStale):
		d.Faults["stale view"]++
		outcome.Again = true
	case errors.Is(err, errLog):
		d.crew.hindered[d.job], outcome.WakeAt = true, now().Add(5*time.Second)
	case err != nil:
		d.violate(Decisions, "%s failed on %s: %v", d.reactor.Name, d.job.Key, err)
	}
	outcome.Again = outcome.Again || d.again
	delete(d.crew.busy, d.job)
	d.crew.agenda.Done(d.job, outcome)
}

// Apply implements commit.Registry. Now and then it refuses a change, as a webhook might.
func (d *decision) Apply(ctx context.Context, c loop.Change) error {
	if d.crew.machine == nil && d.strikes("refusal", 40) {
		d.crew.hindered[d.job] = true
		return apierrors.NewForbidden(c.Kind.GVR().GroupResource(), c.Object.GetName(), errors.New("the simulation refuses it"))
	}
	return d.api.Apply(ctx, c)
}

// pass lets time go by, and the reactors do all that falls due in it.
func (w *world) pass(span time.Duration) {
	for end := now().Add(span); w.Violation == nil; {
		if w.step() {
			continue
		}
		w.catchUp()
		if !now().Before(end) {
			return
		}
		next := end
		for _, c := range w.crews {
			if at, ok := c.agenda.Next(); ok && at.Before(next) {
				next = at
			}
		}
		w.sleep(max(time.Until(next), time.Millisecond))
	}
}

func (w *world) sleep(span time.Duration) {
	time.Sleep(span)
	for _, c := range w.crews {
		c.agenda.Reach(now())
	}
}
