package job

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/reactors/loop"
	"wake/schemas/batch"
	"wake/schemas/core"
)

// shrink deletes the active pods that the Job has no use for, and reports whether there were any.
func (r *run) shrink() bool {
	reason := fmt.Sprintf("Job %s has no work for it", r.Object.Name)
	if batch.Suspended(r.Object) {
		reason = fmt.Sprintf("Job %s is suspended", r.Object.Name)
	}
	surplus := r.surplus()
	for _, p := range surplus[:min(len(surplus), maxBatch)] {
		cause := r.Marks.Spec
		if p.Marks.Owners != p.Marks.Created { // it was adopted
			cause = max(cause, p.Marks.Owners)
		}
		// Unless its finalizer goes with it, the pod's deletion would count as a failure.
		r.Add(loop.Together(untrack(p).CausedBy(cause).Because("%s", reason), r.owner.Delete(p.Object).CausedBy(cause).Because("%s", reason))...)
	}
	return len(surplus) > 0
}

// surplus keeps the pods that have come furthest, and at most one for an index.
func (r *run) surplus() (surplus []pod) {
	kept, wanted, occupied := 0, r.wanted(), map[int]bool{}
	for _, p := range slices.SortedFunc(slices.Values(r.active), furthestFirst) {
		index := r.indexOf(p.Object)
		if kept == wanted || batch.Indexed(r.spec) && (index == noIndex || occupied[index] || r.isSettled(index)) {
			surplus = append(surplus, p)
		} else {
			kept, occupied[index] = kept+1, true
		}
	}
	return surplus
}

func furthestFirst(a, b pod) int {
	return cmp.Or(progress(b.Object)-progress(a.Object), cmp.Compare(a.Marks.Created, b.Marks.Created))
}

func progress(p *corev1.Pod) (steps int) {
	for _, passed := range []bool{p.Spec.NodeName != "", p.Status.Phase == corev1.PodRunning, core.PodReady(p)} {
		if passed {
			steps++
		}
	}
	return steps
}

// stopAll deletes the pods that outlive the verdict, once they are counted.
func (r *run) stopAll() {
	for _, p := range r.active {
		if !isTracked(p.Object) && len(r.Changes) < loop.MaxChanges {
			r.Add(r.owner.Delete(p.Object).CausedBy(r.verdictCause()).Because("Job %s is over: %s", r.Object.Name, batch.Verdict(r.next).Reason))
		}
	}
}
