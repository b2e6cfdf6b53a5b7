package job

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/reactors/loop"
	"wake/reactors/replica"
	"wake/schemas/batch"
	"wake/schemas/core"
	"wake/schemas/event"
)

// tally is where the Job will stand once every pod that has ended is counted.
type tally struct {
	// ends are those that the status does not count yet, oldest first.
	ends                []end
	successes, failures int
	completed, failed   batch.Indexes
	// retries has, under backoffLimitPerIndex, the last failure of each index that waits for another pod.
	// That pod stays uncounted until then, because its annotations are the only record of the index's failures.
	retries map[int]end
}

// end is how a pod ended.
type end struct {
	pod
	seq       event.Seq
	index     int
	succeeded bool
	ruling
}

// awaitsFailure reports whether a deleted pod holds its place until it has stopped.
func (r *run) awaitsFailure() bool {
	return ptr.Deref(r.spec.PodReplacementPolicy, "") == batchv1.Failed
}

// endOf reports false for a pod that has not ended, as far as the Job is concerned.
func (r *run) endOf(p pod) (end, bool) {
	if replica.Active(p.Object) || isTerminating(p.Object) && r.awaitsFailure() {
		return end{}, false
	}
	e := end{pod: p, seq: p.Marks.Deleting, index: r.indexOf(p.Object), succeeded: p.Object.Status.Phase == corev1.PodSucceeded}
	if core.PodFinished(p.Object) && (e.succeeded || e.seq == 0 || p.Marks.Ready < e.seq) {
		e.seq = p.Marks.Ready
	}
	if !e.succeeded {
		e.ruling = rule(r.spec.PodFailurePolicy, p.Object)
	}
	return e, true
}

// survey fills in the tally.
func (r *run) survey() {
	for _, p := range r.Members {
		if !isTracked(p.Object) {
			continue
		}
		if e, ended := r.endOf(p); ended {
			r.ends = append(r.ends, e)
		}
	}
	slices.SortStableFunc(r.ends, func(a, b end) int { return cmp.Compare(a.seq, b.seq) })
	r.successes, r.failures = int(r.Object.Status.Succeeded), int(r.Object.Status.Failed)
	for _, e := range r.ends {
		if e.succeeded {
			r.successes++
		} else if r.isFailure(e) {
			r.failures++
		}
	}
	if batch.Indexed(r.spec) {
		r.surveyIndexes()
	}
}

// isFailure reports whether an end raises status.failed.
func (r *run) isFailure(e end) bool {
	return !e.succeeded && e.action != batchv1.PodFailurePolicyActionIgnore && (!batch.Indexed(r.spec) || e.index != noIndex)
}

func (r *run) surveyIndexes() {
	r.completed, r.failed = batch.Outcomes(r.Object)
	r.retries = map[int]end{}
	for _, e := range r.ends {
		switch limit := r.spec.BackoffLimitPerIndex; {
		case e.index == noIndex || r.isSettled(e.index):
		case e.succeeded:
			r.completed = r.completed.With(e.index)
			delete(r.retries, e.index)
		case limit == nil:
		case e.action == batchv1.PodFailurePolicyActionFailIndex, triesAfter(e).counted > int(*limit):
			r.failed = r.failed.With(e.index)
			delete(r.retries, e.index)
		default:
			r.retries[e.index] = e
		}
	}
	for _, p := range r.active {
		delete(r.retries, r.indexOf(p.Object))
	}
	r.successes = r.completed.Len()
}

func (r *run) isSettled(index int) bool { return r.completed.Has(index) || r.failed.Has(index) }

// count enters a batch of ends in the next status, and gives the changes that free their pods.
func (r *run) count() (changes []loop.Change) {
	status, streak := &r.next.Status, batch.StreakOf(r.Object)
	for _, e := range r.countable() {
		reason := "its end is no failure of Job %s"
		switch {
		case e.succeeded:
			status.Succeeded++
			reason = "Job %s counts it as succeeded"
		case r.isFailure(e):
			status.Failed++
			reason = "Job %s counts it as failed"
		}
		streak = extend(streak, e)
		changes = append(changes, untrack(e.pod).As(event.PodCounted).CausedBy(e.seq).Because(reason, r.Object.Name))
	}
	if batch.Indexed(r.spec) {
		status.Succeeded, status.CompletedIndexes = int32(r.successes), r.completed.String()
	}
	if r.spec.BackoffLimitPerIndex != nil {
		status.FailedIndexes = new(r.failed.String())
	}
	if r.spec.BackoffLimitPerIndex != nil || batch.Verdict(r.next) != nil {
		streak = batch.Streak{}
	}
	streak.Store(r.next)
	return changes
}

// countable picks the batch. A verdict or the Job's deletion ends every pod, though only failure makes them failures.
func (r *run) countable() []end {
	verdict := batch.Verdict(r.next)
	closing := verdict != nil || r.Marks.Deleting != 0
	ends := slices.DeleteFunc(slices.Clone(r.ends), func(e end) bool { return !closing && r.retries[e.index].Facts == e.Facts })
	for _, p := range slices.Concat(r.active, r.terminating) {
		if _, ended := r.endOf(p); !closing || ended || !isTracked(p.Object) {
			continue
		}
		e := end{pod: p, seq: cmp.Or(r.verdictCause(), r.Marks.Deleting), index: r.indexOf(p.Object)}
		if verdict == nil || verdict.Type != batchv1.JobFailureTarget {
			e.action = batchv1.PodFailurePolicyActionIgnore
		}
		ends = append(ends, e)
	}
	return ends[:min(len(ends), maxBatch)]
}
