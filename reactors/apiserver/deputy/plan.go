package deputy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/projections"
	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/reactors/assumed"
	"wake/reactors/commit"
	"wake/reactors/loop"
	"wake/schemas/event"
	"wake/schemas/report"
)

// Bounds on a plan, which is held in memory.
const (
	maxPlans      = 2 // at a time
	maxPlanEvents = 20_000
	maxPlanLog    = 64 << 20 // bytes of events
	planPatience  = time.Minute
	// horizon is how far a plan's clock runs ahead, for the sake of minReadySeconds.
	horizon = time.Hour
)

// plan applies manifests to a fork, and runs the reactors on it until they have nothing left to do.
func (s *Service) plan(r *http.Request, c *caller.Caller) (*report.Plan, error) {
	if err := caller.ParamsOf(r).Done(); err != nil {
		return nil, err
	}
	if err := c.RequireScope(r.Context(), s.Catalog, event.Subject{}); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(store.Doing(r.Context(), "apply", ""), planPatience)
	defer cancel()
	select {
	case s.planning <- struct{}{}:
		defer func() { <-s.planning }()
	case <-ctx.Done():
		return nil, apierrors.NewTooManyRequests("other plans are under way", 5)
	}
	// Only now, since any user may ask, and manifests take many times their size once they are read.
	intents, err := s.readManifests(r)
	if err != nil {
		return nil, err
	}

	sim := &simulation{now: time.Now().UTC().Truncate(time.Microsecond)}
	d, fork, err := s.onFork(c, func() time.Time { return sim.now })
	if err != nil {
		return nil, err
	}
	defer fork.Close()
	sim.fork, sim.committer = fork, commit.Committer{Store: d.store, Registry: d.writer}
	sim.agenda = loop.NewAgenda(append(slices.Clone(s.Reactors), assumed.New(fork.Base().Seq()))...)
	fork.Observe(sim.agenda.Observe)

	plan := &report.Plan{Base: fork.Base().Seq(), Writes: make([]report.Write, len(intents))}
	for n, i := range intents {
		if plan.Writes[n], err = d.put(ctx, i); err != nil {
			return nil, err
		}
		plan.Writes[n].Event = 0
	}
	if err := sim.run(ctx, horizon); err != nil {
		return nil, err
	}
	if err := sim.runCronJobs(ctx); err != nil {
		return nil, err
	}
	forecast(plan, fork, func(subject event.Subject) bool { return c.MayRead(ctx, subject) })
	return plan, nil
}

func (s *Service) readManifests(r *http.Request) ([]intent, error) {
	var request report.PlanRequest
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, report.MaxPlanBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&request)
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong || len(request.Objects) > report.MaxPlanObjects {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("a plan takes at most %d objects in %d MiB", report.MaxPlanObjects, report.MaxPlanBytes>>20))
	} else if err != nil {
		return nil, apierrors.NewBadRequest(`the body is not {"objects": [...]}: ` + err.Error())
	}
	intents := make([]intent, len(request.Objects))
	for n, manifest := range request.Objects {
		if intents[n], err = s.applying(manifest); err != nil {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("object %d: %v", n+1, err))
		}
	}
	return intents, nil
}

// simulation runs reactors on a fork, one decision at a time, and skips the waits between them.
type simulation struct {
	fork      *projections.Fork
	committer loop.Committer
	agenda    *loop.Agenda
	now       time.Time
	firstRuns []firstRun

	// What has been seen of the fork's events.
	seen, size int
	stalled    bool
}

// run goes on until nothing is left to do, a rollout has stalled, or the clock would pass the span.
func (sim *simulation) run(ctx context.Context, span time.Duration) error {
	for end := sim.now.Add(span); !sim.stalled; {
		if sim.agenda.Due() == 0 {
			next, ok := sim.agenda.Next()
			if !ok || span == 0 || next.After(end) {
				break
			}
			sim.now = sim.now.Add(max(next.Sub(sim.now), time.Millisecond)).Truncate(time.Microsecond)
			sim.agenda.Reach(sim.now)
			continue
		}
		job, reactor := sim.agenda.Take(0)
		outcome, err := reactor.React(ctx, loop.Input{View: sim.fork.View(), Key: job.Key, Now: sim.now}, sim.committer)
		if err = cmp.Or(sim.review(ctx), err); err != nil {
			return err
		}
		sim.agenda.Done(job, sim.withoutBatchTimers(job, outcome))
	}
	return nil
}

// review looks at the events of the last decision, and at the plan's bounds.
func (sim *simulation) review(ctx context.Context) error {
	for _, m := range sim.fork.Events[sim.seen:] {
		sim.size, sim.stalled = sim.size+len(m.Body), sim.stalled || m.Type == event.TypePrefix+event.RolloutStalled
	}
	if sim.seen = len(sim.fork.Events); sim.seen > maxPlanEvents || sim.size > maxPlanLog || ctx.Err() != nil {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf(
			"a plan may lead to at most %d events in %d MiB, and take %s; plan fewer pods at a time", maxPlanEvents, maxPlanLog>>20, planPatience))
	}
	return nil
}
