package node

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// joinGrace is how long a pod may wait for a node that did not exist when the pod named it.
const joinGrace = time.Minute

// deleteStranded deletes the pods of a node that does not exist. No agent will confirm that they stopped,
// so they get no grace period.
func deleteStranded(in loop.Input) (d loop.Decision) {
	if in.View.Lookup(in.Key) != nil {
		return d
	}
	deletion := in.View.LastDeletion(in.Key, 0)
	for pod := range view.OnNode(in.View, core.Pods, in.Key.Name) {
		if len(d.Changes)+2 > loop.MaxChanges {
			break
		}
		deadline := pod.Object.CreationTimestamp.Add(joinGrace)
		switch {
		case deletion > pod.Marks.Created:
			d.Add(Discard(pod.Object, deletion, "its node "+in.Key.Name+" was deleted", in.Now)...)
		case in.Now.Before(deadline):
			d.WakeBy(deadline)
		default:
			d.Add(Discard(pod.Object, pod.Marks.Spec, "its node "+in.Key.Name+" does not exist", in.Now)...)
		}
	}
	if len(d.Changes) > 0 {
		d.Guards = []loop.Guard{{Subject: in.Key}}
	}
	return d
}

// Discard ends a pod whose node will never say that it has stopped.
func Discard(pod *corev1.Pod, cause event.Seq, reason string, now time.Time) (changes []loop.Change) {
	// A pod that finalizers hold stays to be seen, and whoever holds it waits for it to finish.
	if len(pod.Finalizers) > 0 && !core.PodFinished(pod) {
		changes = append(changes, loop.UpdateStatus(core.Pods, failed(pod, reason, now)).As(event.PodFailed).CausedBy(cause).Because("%s", reason))
	}
	if ptr.Deref(pod.DeletionGracePeriodSeconds, 1) != 0 {
		changes = append(changes, loop.Delete(core.Pods.Kind, pod).Immediately().CausedBy(cause).Because("%s", reason))
	}
	return changes
}

func failed(pod *corev1.Pod, reason string, now time.Time) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Status.Phase = corev1.PodFailed
	core.Disrupt(&pod.Status, pod.Generation, "DeletionByPodGC", reason, now)
	return pod
}
