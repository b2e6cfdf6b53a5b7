package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/batch"
	"wake/schemas/core"
	"wake/schemas/report"
)

type (
	job     = view.Entry[*batchv1.Job]
	cronJob = view.Entry[*batchv1.CronJob]
)

const resume = `-p '{"spec":{"suspend":false}}'`

func (w *walk) job(j job) {
	f, verdict, streak := stuck(j, report.StageNoPods), batch.Verdict(j.Object), batch.StreakOf(j.Object)
	failing := streak.Failures > 0 || j.Object.Spec.BackoffLimitPerIndex != nil
	switch {
	case verdict != nil:
		if failing = verdict.Type == batchv1.JobFailureTarget; failing {
			w.add(w.failedJob(j, verdict))
		}
	case j.Marks.Deleting != 0:
	case batch.Delegated(j.Object):
		f.Severity, f.Cause = report.SeverityHint, "managedBy leaves it to "+*j.Object.Spec.ManagedBy+", so Wake makes no pods for it"
		f.Next = "see that this controller runs"
		w.add(f)
	case batch.Suspended(j.Object):
		w.add(suspended(untyped(j), "it is suspended, so it has no pods"))
	case *j.Object.Spec.Parallelism == 0:
		f.Severity, f.Evidence = report.SeverityWarning, j.Marks.Spec
		f.Cause, f.Next = "its parallelism is 0, so it has no pods", "if that is not meant, "+kubectl("patch", j.Facts, `-p '{"spec":{"parallelism":1}}'`)
		w.add(f)
	case streak.Over().After(w.Now):
		f.Severity, f.Stage, f.Since = report.SeverityWaiting, report.StageBackOff, streak.Last
		f.Cause, f.Next = "it backs off after a failed pod", "wait until "+streak.Over().Format(time.RFC3339)+", when it makes the next"
		w.add(f)
	default:
		acted := j.Marks.Spec
		for p := range view.Owned(w.View, core.Pods, j.Object.UID) {
			acted = max(acted, p.Marks.Created)
		}
		for gone := range w.View.DeletedChildren(j.Object.UID) {
			acted = max(acted, gone.Marks.Created)
		}
		w.refusal(untyped(j), acted)
	}
	w.podsOf(j.Object.UID, failing)
}

func (w *walk) failedJob(j job, verdict *batchv1.JobCondition) report.Finding {
	f, spec := stuck(j, report.StageFailed), &j.Object.Spec
	f.Evidence, f.Since = cmp.Or(j.Marks.Progress, j.Version), verdict.LastTransitionTime.Time
	f.Next = "correct what made its pods fail, and make a new Job; one that has failed never runs again"
	switch verdict.Reason {
	case batchv1.JobReasonBackoffLimitExceeded:
		f.Cause = fmt.Sprintf("it gave up, having reached its backoffLimit of %d", *spec.BackoffLimit)
	case batchv1.JobReasonDeadlineExceeded:
		f.Cause = "it was stopped, having run for longer than its activeDeadlineSeconds"
		f.Next = "make a new Job that has more time, or less to wait for"
	case batchv1.JobReasonFailedIndexes, batchv1.JobReasonMaxFailedIndexesExceeded:
		f.Cause = "it gave up on the indexes " + ptr.Deref(j.Object.Status.FailedIndexes, "")
	default:
		f.Cause = "it gave up: " + cmp.Or(verdict.Message, verdict.Reason)
	}
	// The pods that still ran at the verdict have been deleted, and only the log can tell of them.
	for gone := range w.View.DeletedChildren(j.Object.UID) {
		if gone.Marks.Deleting > j.Marks.Progress && w.readable(gone.Subject) {
			f.Next += fmt.Sprintf("; `wake log pod/%s -n %s` tells how that pod fared", gone.Subject.Name, gone.Subject.Namespace)
			break
		}
	}
	return f
}

func suspended(entry *view.Any, cause string) report.Finding {
	f := stuck(*entry, report.StageSuspended)
	f.Severity, f.Evidence = report.SeverityWarning, entry.Marks.Spec
	f.Cause, f.Next = cause, "if that is not meant, "+kubectl("patch", entry.Facts, resume)
	return f
}

func (w *walk) cronJob(c cronJob) {
	if ptr.Deref(c.Object.Spec.Suspend, false) {
		w.add(suspended(untyped(c), "it is suspended, so it starts no Jobs"))
	} else if c.Marks.Deleting == 0 {
		w.overdue(c)
	}
	// Of the Jobs that have finished, only the latest says how things stand.
	finished := false
	jobs := view.Owned(w.View, batch.Jobs, c.Object.UID)
	for _, j := range slices.SortedFunc(jobs, func(a, b job) int { return cmp.Compare(b.Marks.Created, a.Marks.Created) }) {
		ended := batch.Ending(j.Object) != nil
		if !ended || !finished {
			w.visit(untyped(j))
		}
		finished = finished || ended
	}
}

// overdue explains a time that has come with no Job for it.
func (w *walk) overdue(c cronJob) {
	schedule, err := batch.ScheduleOf(c.Object)
	if err != nil { // validation lets no such schedule in
		return
	}
	f, spec, active := stuck(c, report.StageSchedule), &c.Object.Spec, c.Object.Status.Active
	switch due, next := schedule.Around(c.Object, w.Now); {
	case next.IsZero():
		f.Evidence, f.Cause = c.Marks.Spec, fmt.Sprintf("its schedule, %q, names a date that never comes", spec.Schedule)
		f.Next = "correct it with " + kubectl("edit", c.Facts)
	case due.IsZero():
		return
	case spec.ConcurrencyPolicy == batchv1.ForbidConcurrent && len(active) > 0:
		f.Severity, f.Since = report.SeverityWarning, due
		f.Cause = fmt.Sprintf("it is due, but Job %s still runs and concurrencyPolicy is Forbid", active[0].Name)
		f.Next = "wait for that Job, or delete it; activeDeadlineSeconds in the jobTemplate bounds how long one runs"
	case w.refusal(untyped(c), max(c.Marks.Spec, c.Marks.Ready)), !batch.TooLate(c.Object, due, w.Now):
		return
	default:
		f.Severity, f.Since = report.SeverityWarning, due
		f.Cause = fmt.Sprintf("it missed its latest time by more than its startingDeadlineSeconds of %d", *spec.StartingDeadlineSeconds)
		f.Next = fmt.Sprintf("wait for the next, at %s, or run it now with `kubectl create job NAME -n %s --from=%s`",
			next.Format(time.RFC3339), c.Subject.Namespace, name(c.Facts))
	}
	w.add(f)
}
