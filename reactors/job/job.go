// Package job runs each Job's pods until enough have succeeded, or too many have failed.
//
// A pod carries a finalizer from its creation until it is counted. One decision takes the finalizer off and raises the
// count, so a pod is counted exactly once, however soon it is deleted and whenever a server stops.
//
// tally.go reads how pods ended and counts them, verdict.go settles the Job's fate, grow.go and shrink.go make and
// delete pods, backoff.go paces the retries, and status.go reports. expiry.go deletes a Job that has had its time.
package job

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/ownership"
	"wake/reactors/replica"
	"wake/schemas/batch"
	"wake/schemas/core"
	"wake/schemas/event"
)

// New makes the reactor. Its keys are Jobs, and pods that no Job is left to count.
func New() loop.Reactor {
	return loop.Reactor{Name: "job", Version: 1, Keys: keys, Decide: decide}
}

// maxBatch is how many pods a decision counts, and how many it makes or deletes. A deletion takes two changes.
const maxBatch = (loop.MaxChanges - 1) / 3

var pods = ownership.Relation[*batchv1.Job, *corev1.Pod]{
	Owners:    batch.Jobs,
	Children:  core.Pods,
	Selector:  func(job *batchv1.Job) *metav1.LabelSelector { return job.Spec.Selector },
	Adoptable: replica.Active,
}

type pod = replica.Pod

func keys(v *view.View, c view.Change) []loop.Key {
	keys := replica.Keys(pods, v, c)
	if c.Kind == batch.Jobs.Kind && c.New == nil {
		for p := range view.Owned(v, core.Pods, c.Old.Object.GetUID()) {
			keys = append(keys, p.Subject)
		}
	}
	switch _, p, _ := view.Objects(c, core.Pods); {
	case p == nil:
	case isAbandoned(v, p):
		keys = append(keys, c.Subject)
	case c.Old != nil && c.Old.Marks.Progress != c.New.Marks.Progress: // a restart counts as a retry
		if job, ok := pods.Controller(p); ok {
			keys = append(keys, job)
		}
	}
	return keys
}

// run is one Job and its pods, as one decision sees them.
type run struct {
	view.Entry[*batchv1.Job]
	ownership.Family[*corev1.Pod]
	loop.Decision
	in    loop.Input
	owner *replica.Owner
	spec  *batchv1.JobSpec
	// next is the Job as the decision leaves it.
	next                *batchv1.Job
	active, terminating []pod
	tally
	// cause is the event that settled the Job's fate, if this decision does.
	cause event.Seq
}

func decide(in loop.Input) loop.Decision {
	if in.Key.Resource == core.Pods.Resource() {
		return letGo(in)
	}
	job, ok := view.Get(in.View, batch.Jobs, in.Key.Namespace, in.Key.Name)
	if !ok || batch.Delegated(job.Object) {
		return loop.Decision{}
	}
	r := &run{
		Entry: job, Family: pods.Family(in.View, job), in: in, owner: replica.OwnerOf(in, job, 0),
		spec: &job.Object.Spec, next: job.Object.DeepCopy(),
	}
	r.Guards = []loop.Guard{{Subject: job.Subject, Version: job.Version}}
	if batch.Ending(job.Object) != nil {
		r.releaseLeftovers()
	} else if !r.settleOwnership() {
		r.advance()
	}
	return r.Decision
}

// settleOwnership reports whether pods had to be taken or let go, which comes before any counting.
func (r *run) settleOwnership() bool {
	for _, adoption := range r.Adoptions {
		track(adoption.Object)
	}
	changes := slices.Concat(r.Releases, r.Adoptions)
	r.Add(changes[:min(len(changes), loop.MaxChanges)]...)
	return len(changes) > 0
}

func (r *run) advance() {
	for _, p := range r.Members {
		if replica.Active(p.Object) {
			r.active = append(r.active, p)
		} else if isTerminating(p.Object) {
			r.terminating = append(r.terminating, p)
		}
	}
	r.followSuspension()
	r.survey()
	r.judge()
	// The status comes before the pods, since what follows a refusal is dropped.
	r.record(r.count())
	switch {
	case batch.Verdict(r.next) != nil:
		r.stopAll()
	case r.owner.Leaving():
	case !r.shrink():
		r.grow()
	}
}

// isTerminating leaves out a pod that was deleted before it had a node, since nothing of it runs.
func isTerminating(p *corev1.Pod) bool {
	return p.DeletionTimestamp != nil && !core.PodFinished(p) && p.Spec.NodeName != ""
}
