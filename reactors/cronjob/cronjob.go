// Package cronjob makes a Job each time that a CronJob is due, and deletes the old ones.
//
// A run takes two decisions. The first notes the tick, which is a root: only the clock called for it. The second makes
// the Job with the tick as its cause, and moves lastScheduleTime in the same commit, so no time is run twice.
package cronjob

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/ownership"
	"wake/schemas/batch"
	"wake/schemas/event"
)

// New makes the reactor. Its keys are CronJobs.
func New() loop.Reactor {
	return loop.Reactor{Name: "cronjob", Version: 1, Keys: keys, Decide: decide}
}

// maxDeletions leaves room in a decision for all else.
const maxDeletions = 100

// jobs has no selector, so a CronJob adopts nothing.
var jobs = ownership.Relation[*batchv1.CronJob, *batchv1.Job]{
	Owners: batch.CronJobs, Children: batch.Jobs, Selector: func(*batchv1.CronJob) *metav1.LabelSelector { return nil },
}

func keys(v *view.View, c view.Change) []loop.Key {
	switch {
	case c.Kind == batch.CronJobs.Kind:
		return []loop.Key{c.Subject}
	case c.Kind == batch.Jobs.Kind && (c.Old == nil || c.New == nil || c.Old.Marks != c.New.Marks):
		return jobs.Keys(v, c)
	}
	return nil
}

type job = view.Entry[*batchv1.Job]

// cron is one CronJob and its Jobs, as one decision sees them.
type cron struct {
	view.Entry[*batchv1.CronJob]
	loop.Decision
	in loop.Input
	// status is as the decision has left it so far.
	status batchv1.CronJobStatus
	// Each list is oldest first. A Job that was made by hand is never active, and so holds up no other.
	active, succeeded, failed []job
}

func decide(in loop.Input) loop.Decision {
	entry, ok := view.Get(in.View, batch.CronJobs, in.Key.Namespace, in.Key.Name)
	if !ok || entry.Marks.Deleting != 0 {
		return loop.Decision{}
	}
	c := &cron{Entry: entry, in: in, status: entry.Object.Status}
	c.Guards = []loop.Guard{{Subject: entry.Subject, Version: entry.Version}}
	c.sortJobs()
	c.report()
	// A refusal drops all that follows it. Old Jobs go first, since they may be what fills a quota, unless they may not go.
	if _, refused := c.LastNote(loop.VerbDelete.RefusalType()); refused {
		c.keepSchedule()
		c.trimHistory()
	} else {
		c.trimHistory()
		c.keepSchedule()
	}
	return c.Decision
}

func (c *cron) sortJobs() {
	owned := view.Owned(c.in.View, batch.Jobs, c.Object.UID)
	for _, j := range slices.SortedFunc(owned, func(a, b job) int { return cmp.Compare(a.Marks.Created, b.Marks.Created) }) {
		switch ending := batch.Ending(j.Object); {
		case j.Subject.Namespace != c.Subject.Namespace || !metav1.IsControlledBy(j.Object, c.Object):
		case ending != nil && ending.Type == batchv1.JobComplete:
			c.succeeded = append(c.succeeded, j)
		case ending != nil:
			c.failed = append(c.failed, j)
		case metav1.HasAnnotation(j.Object.ObjectMeta, batchv1.CronJobScheduledTimestampAnnotation):
			c.active = append(c.active, j)
		}
	}
}

// report brings the status up to date with the Jobs.
func (c *cron) report() {
	var cause event.Seq
	was := &c.Object.Status
	c.status.Active = nil
	for _, j := range c.active {
		ref := corev1.ObjectReference{
			APIVersion: j.Kind.GVK.GroupVersion().String(), Kind: j.Kind.GVK.Kind,
			Namespace: j.Object.Namespace, Name: j.Object.Name, UID: j.Object.UID, ResourceVersion: j.Marks.Created.String(),
		}
		if c.status.Active = append(c.status.Active, ref); !slices.Contains(was.Active, ref) {
			cause = j.Marks.Created
		}
	}
	for _, j := range c.succeeded {
		if at := j.Object.Status.CompletionTime; at != nil && (c.status.LastSuccessfulTime == nil || c.status.LastSuccessfulTime.Before(at)) {
			c.status.LastSuccessfulTime, cause = at, max(cause, j.Marks.Ready)
		}
	}
	if equality.Semantic.DeepEqual(&c.status, was) {
		return
	}
	change := c.statusChange().Because("%d of its Jobs are active", len(c.active))
	for _, ref := range was.Active {
		if j, ok := view.Get(c.in.View, batch.Jobs, c.Subject.Namespace, ref.Name); ok && batch.Ending(j.Object) != nil {
			cause = max(cause, j.Marks.Ready)
			change = change.Noticing(c.notice("SawCompletedJob", "Saw completed job: %s, condition: %s", ref.Name, batch.Standing(j.Object)))
		} else if gone, ok := c.in.View.Tombstone(ref.UID); ok {
			cause = max(cause, gone.Deleted)
		}
	}
	c.Add(change.CausedBy(cmp.Or(cause, c.Version)))
}

func (c *cron) statusChange() loop.Change {
	next := *c.Object
	next.Status = c.status
	return loop.UpdateStatus(batch.CronJobs, &next)
}

func (c *cron) trimHistory() {
	c.prune(c.succeeded, *c.Object.Spec.SuccessfulJobsHistoryLimit, "successfulJobsHistoryLimit")
	c.prune(c.failed, *c.Object.Spec.FailedJobsHistoryLimit, "failedJobsHistoryLimit")
}

// prune deletes the oldest of the finished Jobs that are more than the limit.
func (c *cron) prune(finished []job, limit int32, field string) {
	finished = slices.DeleteFunc(finished, func(j job) bool { return j.Marks.Deleting != 0 })
	cause := c.Marks.Spec
	for _, j := range finished {
		cause = max(cause, j.Marks.Ready)
	}
	for _, j := range finished[:min(max(0, len(finished)-int(limit)), maxDeletions)] {
		c.Add(c.deletion(j).CausedBy(cause).Because("the %s of CronJob %s is %d", field, c.Object.Name, limit))
	}
}

func (c *cron) deletion(j job) loop.Change {
	return loop.Delete(j.Kind, j.Object).Noticing(c.notice("SuccessfulDelete", "Deleted job %s", j.Object.Name))
}

func (c *cron) notice(reason, format string, args ...any) event.Notice {
	return event.Notice{Reason: reason, Message: fmt.Sprintf(format, args...), Regarding: c.Kind.Reference(c.Object)}
}
