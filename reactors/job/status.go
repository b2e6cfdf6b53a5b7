package job

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/loop"
	"wake/schemas/batch"
	"wake/schemas/core"
	"wake/schemas/event"
)

// stamp is the time as the API stores it.
func (r *run) stamp() metav1.Time { return metav1.NewTime(r.in.Now.Truncate(time.Second)) }

func (r *run) setCondition(conditionType batchv1.JobConditionType, status corev1.ConditionStatus, reason, message string) {
	c := batchv1.JobCondition{Type: conditionType, Status: status, Reason: reason, Message: message, LastProbeTime: r.stamp(), LastTransitionTime: r.stamp()}
	others := slices.DeleteFunc(r.next.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == conditionType })
	r.next.Status.Conditions = slices.Concat(others, []batchv1.JobCondition{c})
}

// followSuspension starts the Job's clock, and starts it anew when the Job is resumed.
func (r *run) followSuspension() {
	status := &r.next.Status
	switch asked, shown := batch.Suspended(r.Object), batch.Condition(r.Object, batchv1.JobSuspended) != nil; {
	case batch.Verdict(r.Object) != nil:
	case asked && !shown:
		r.setCondition(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
	case !asked && shown:
		r.setCondition(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
		status.StartTime = new(r.stamp())
	case !asked && status.StartTime == nil:
		status.StartTime = new(r.stamp())
	}
}

// record writes the status, together with the changes that free the pods which it newly counts.
func (r *run) record(counted []loop.Change) {
	status, ready := &r.next.Status, int32(0)
	for _, p := range r.active {
		if core.PodReady(p.Object) {
			ready++
		}
	}
	status.Active, status.Ready, status.Terminating = int32(len(r.active)), &ready, new(int32(len(r.terminating)))
	status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	if verdict := batch.Verdict(r.next); verdict != nil && len(r.active)+len(r.terminating) == 0 && len(counted) == len(r.ends) {
		r.finish(*verdict)
	}
	if !equality.Semantic.DeepEqual(r.next, r.Object) {
		counted = append(counted, r.describe(loop.UpdateStatus(batch.Jobs, r.next), counted))
	}
	r.Add(loop.Together(counted...)...)
}

func (r *run) finish(verdict batchv1.JobCondition) {
	status, ending := &r.next.Status, batchv1.JobFailed
	status.StartTime = cmp.Or(status.StartTime, new(r.stamp()))
	if verdict.Type == batchv1.JobSuccessCriteriaMet {
		ending, status.CompletionTime = batchv1.JobComplete, new(r.stamp())
		if status.CompletionTime.Before(status.StartTime) { // another server's clock set that
			status.CompletionTime = status.StartTime
		}
	}
	r.setCondition(ending, corev1.ConditionTrue, verdict.Reason, verdict.Message)
}

// describe explains a change of status by the weightiest thing in it.
func (r *run) describe(change loop.Change, counted []loop.Change) loop.Change {
	status := &r.next.Status
	counts := fmt.Sprintf("%d succeeded, %d failed", status.Succeeded, status.Failed)
	suspended := func(job *batchv1.Job) bool { return batch.Condition(job, batchv1.JobSuspended) != nil }
	switch ending := batch.Ending(r.next); {
	case ending != nil && ending.Type == batchv1.JobComplete:
		return change.CausedBy(r.verdictCause()).Because("%s", counts).Noticing(r.owner.Notice("Completed", "Job completed"))
	case ending != nil:
		warning := r.owner.Notice(ending.Reason, ending.Message)
		warning.Warning = true
		return change.CausedBy(r.verdictCause()).Because("%s: %s", ending.Message, counts).Noticing(warning)
	case r.cause != 0:
		return change.CausedBy(r.cause).Because("%s; its pods have yet to stop", batch.Verdict(r.next).Message)
	case suspended(r.next) && !suspended(r.Object):
		return change.CausedBy(r.Marks.Spec).Because("it is suspended").Noticing(r.owner.Notice("Suspended", "Job suspended"))
	case suspended(r.Object) && !suspended(r.next):
		return change.CausedBy(r.Marks.Spec).Because("it is resumed").Noticing(r.owner.Notice("Resumed", "Job resumed"))
	case !status.StartTime.Equal(r.Object.Status.StartTime):
		return change.CausedBy(r.Marks.Spec).Because("it is to run %d at a time", r.wanted())
	case len(counted) > 0:
		change = change.CausedBy(counted[len(counted)-1].Cause)
	default:
		change = change.CausedBy(r.latestTurn())
	}
	return change.Because("%d active, %d ready, %d terminating, %s", status.Active, *status.Ready, *status.Terminating, counts)
}

// latestTurn is the newest event that changed how many pods are active, ready or terminating.
func (r *run) latestTurn() event.Seq {
	latest := r.Marks.Spec
	for _, p := range r.Members {
		latest = max(latest, p.Marks.Ready, p.Marks.Owners, p.Marks.Deleting)
	}
	for t := range r.in.View.DeletedChildren(r.Object.UID) {
		latest = max(latest, t.Deleted)
	}
	return latest
}
