package job

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/schemas/batch"
	"wake/schemas/core"
	"wake/schemas/event"
)

// judge settles the Job's fate, if it is open and the tally or the clock now decides it. Failure is weighed first.
// Reasons and messages are those that clients know from Kubernetes.
func (r *run) judge() {
	if batch.Verdict(r.next) != nil {
		return
	}
	settle := func(verdict batchv1.JobConditionType, cause event.Seq, reason, message string) {
		r.cause = cmp.Or(cause, r.Marks.Spec)
		r.setCondition(verdict, corev1.ConditionTrue, reason, message)
	}
	const failure, success = batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet
	const tooManyRetries = "Job has reached the specified backoff limit"
	fatal := slices.IndexFunc(r.ends, func(e end) bool { return e.action == batchv1.PodFailurePolicyActionFailJob })
	restarts, lastRestart := r.restarts()
	failedIndexes, rule := r.failed.Len(), r.metRule()
	switch limit := int(*r.spec.BackoffLimit); {
	case fatal >= 0:
		settle(failure, r.ends[fatal].seq, batchv1.JobReasonPodFailurePolicy, r.ends[fatal].why)
	case r.failures > limit:
		settle(failure, r.lastEnd(r.isFailure), batchv1.JobReasonBackoffLimitExceeded, tooManyRetries)
	case restarts >= max(limit, 1):
		settle(failure, lastRestart, batchv1.JobReasonBackoffLimitExceeded, tooManyRetries)
	case r.pastDeadline():
		settle(failure, r.Marks.Spec, batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline")
	case failedIndexes > int(ptr.Deref(r.spec.MaxFailedIndexes, math.MaxInt32)):
		settle(failure, r.lastEnd(r.isFailure), batchv1.JobReasonMaxFailedIndexesExceeded, "Job has exceeded the specified maximal number of failed indexes")
	case failedIndexes > 0 && failedIndexes+r.successes >= int(*r.spec.Completions):
		settle(failure, r.lastEnd(func(end) bool { return true }), batchv1.JobReasonFailedIndexes, "Job has failed indexes")
	case rule >= 0:
		settle(success, r.lastEnd(func(e end) bool { return e.succeeded }), batchv1.JobReasonSuccessPolicy, fmt.Sprintf("Matched rules at index %d", rule))
	case len(r.active) == 0 && r.successes >= int(ptr.Deref(r.spec.Completions, 1)):
		settle(success, r.lastEnd(func(end) bool { return true }), batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
	}
}

// verdictCause is the nearest event behind the verdict, or 0 if there is none.
func (r *run) verdictCause() event.Seq { return cmp.Or(r.cause, r.Marks.Progress) }

func (r *run) lastEnd(matches func(end) bool) event.Seq {
	for _, e := range slices.Backward(r.ends) {
		if matches(e) {
			return e.seq
		}
	}
	return 0
}

// restarts counts the retries that nodes have made in place, and finds the latest.
func (r *run) restarts() (count int, latest event.Seq) {
	if r.spec.Template.Spec.RestartPolicy != corev1.RestartPolicyOnFailure {
		return 0, 0
	}
	for _, p := range slices.Concat(r.active, r.terminating) {
		for _, c := range core.ContainerStatuses(p.Object) {
			if c.RestartCount > 0 {
				count, latest = count+int(c.RestartCount), max(latest, p.Marks.Progress)
			}
		}
	}
	return count, latest
}

// pastDeadline has the Job woken at its deadline, if that is still to come.
func (r *run) pastDeadline() bool {
	seconds := r.spec.ActiveDeadlineSeconds
	if seconds == nil || batch.Suspended(r.Object) {
		return false
	}
	return r.reached(r.next.Status.StartTime.Add(time.Duration(min(*seconds, math.MaxInt32)) * time.Second))
}

// reached reports whether a moment has come, and otherwise has the Job woken then.
func (r *run) reached(moment time.Time) bool {
	if moment.After(r.in.Now) {
		r.WakeBy(moment)
		return false
	}
	return true
}
