package job

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/batch"
	"wake/schemas/core"
)

// isTracked reports whether a pod has yet to be counted.
func isTracked(p metav1.Object) bool {
	return slices.Contains(p.GetFinalizers(), batchv1.JobTrackingFinalizer)
}

func track(p metav1.Object) {
	if !isTracked(p) {
		p.SetFinalizers(append(p.GetFinalizers(), batchv1.JobTrackingFinalizer))
	}
}

func untrack(p pod) loop.Change {
	meta := p.Object.ObjectMeta.DeepCopy()
	meta.Finalizers = slices.DeleteFunc(meta.Finalizers, func(name string) bool { return name == batchv1.JobTrackingFinalizer })
	return loop.UpdateMetadata(core.Pods.Kind, &corev1.Pod{ObjectMeta: *meta})
}

// isAbandoned reports whether a pod waits to be counted by a Job that it no longer has.
// A controller of another kind may use the same finalizer, and is left to it.
func isAbandoned(v *view.View, p *corev1.Pod) bool {
	if !isTracked(p) {
		return false
	}
	key, ofJob := pods.Controller(p)
	if !ofJob {
		return metav1.GetControllerOfNoCopy(p) == nil
	}
	job, ok := view.Get(v, batch.Jobs, key.Namespace, key.Name)
	return !ok || !metav1.IsControlledBy(p, job.Object)
}

// letGo decides for a pod.
func letGo(in loop.Input) (d loop.Decision) {
	p, ok := view.Get(in.View, core.Pods, in.Key.Namespace, in.Key.Name)
	if !ok || !isAbandoned(in.View, p.Object) {
		return d
	}
	cause := p.Marks.Owners
	if owner := metav1.GetControllerOfNoCopy(p.Object); owner != nil {
		if gone, ok := in.View.Tombstone(owner.UID); ok {
			cause = gone.Deleted
		}
	}
	d.Add(untrack(p).CausedBy(cause).Because("no Job is left to count it"))
	return d
}

// releaseLeftovers frees the pods of a Job that someone else has marked as finished.
func (r *run) releaseLeftovers() {
	for _, p := range slices.Concat(r.Members, r.Strangers) {
		if isTracked(p.Object) && len(r.Changes) < loop.MaxChanges {
			r.Add(untrack(p).CausedBy(r.Marks.Ready).Because("Job %s has finished", r.Object.Name))
		}
	}
}
