package deputy

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"wake/reactors/loop"
	"wake/schemas/batch"
	"wake/schemas/event"
)

// firstRun is when a CronJob that a plan has touched is next due.
type firstRun struct {
	job loop.Job
	at  time.Time
}

// withoutBatchTimers keeps a plan's clock from running a CronJob over and over, and from failing a Job at its
// deadline only because the pods that are assumed to run never end. It remembers when each CronJob is first due.
func (sim *simulation) withoutBatchTimers(job loop.Job, outcome loop.Outcome) loop.Outcome {
	switch job.Key.Resource {
	case batch.CronJobs.Resource():
		known := slices.ContainsFunc(sim.firstRuns, func(r firstRun) bool { return r.job == job })
		if !known && !outcome.WakeAt.IsZero() {
			sim.firstRuns = append(sim.firstRuns, firstRun{job, outcome.WakeAt})
		}
	case batch.Jobs.Resource():
	default:
		return outcome
	}
	return loop.Outcome{Again: outcome.Again}
}

// runCronJobs shows one run of each CronJob, however far off that is. The timers that it skips stay skipped.
func (sim *simulation) runCronJobs(ctx context.Context) error {
	runs := slices.SortedStableFunc(slices.Values(sim.firstRuns), func(a, b firstRun) int { return a.at.Compare(b.at) })
	for _, r := range runs {
		if sim.hasTicked(r.job.Key) {
			continue
		}
		if r.at.After(sim.now) {
			sim.now = r.at.UTC()
		}
		sim.agenda.Done(r.job, loop.Outcome{Again: true})
		if err := sim.run(ctx, 0); err != nil {
			return err
		}
	}
	return nil
}

func (sim *simulation) hasTicked(cronJob event.Subject) bool {
	for _, m := range sim.fork.Events {
		if m.Subject == cronJob && m.Type == event.TypePrefix+event.CronJobTicked {
			return true
		}
	}
	return false
}

// reidentify ties a past Job to the Job of its name now, or else leaves it to be given a new identity.
func (r revival) reidentify(job, now *batchv1.Job) {
	switch {
	case now != nil:
		batch.TakeIdentity(job, now)
	case batch.Ending(job) != nil:
		r.warn("it had finished, and runs again from the beginning")
		fallthrough
	default:
		batch.DropIdentity(job)
	}
}
