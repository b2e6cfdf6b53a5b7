package job

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/batch"
)

// Expiry makes the reactor that deletes a Job ttlSecondsAfterFinished after its end, whoever ran it. Its keys are Jobs.
func Expiry() loop.Reactor {
	return loop.Reactor{Name: "job-expiry", Version: 1, Keys: expiryKeys, Decide: expire}
}

func expiryKeys(_ *view.View, c view.Change) []loop.Key {
	if _, job, _ := view.Objects(c, batch.Jobs); job != nil && job.Spec.TTLSecondsAfterFinished != nil {
		return []loop.Key{c.Subject}
	}
	return nil
}

func expire(in loop.Input) (d loop.Decision) {
	job, ok := view.Get(in.View, batch.Jobs, in.Key.Namespace, in.Key.Name)
	if !ok || job.Marks.Deleting != 0 {
		return d
	}
	ending, seconds := batch.Ending(job.Object), job.Object.Spec.TTLSecondsAfterFinished
	if ending == nil || seconds == nil || ending.LastTransitionTime.IsZero() {
		return d
	}
	if due := ending.LastTransitionTime.Add(time.Duration(*seconds) * time.Second); due.After(in.Now) {
		d.WakeBy(due)
		return d
	}
	deletion := loop.Delete(job.Kind, job.Object)
	deletion.Options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	d.Add(deletion.CausedBy(max(job.Marks.Ready, job.Marks.Spec)).Because("it has finished, and its ttlSecondsAfterFinished of %d is up", *seconds))
	return d
}
