package replica

import (
	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/ownership"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Keys names the sets that a change concerns, if it is to a set or a pod.
func Keys[T kind.Object](pods ownership.Relation[T, *corev1.Pod], v *view.View, c view.Change) []loop.Key {
	switch c.Kind {
	case pods.Owners.Kind:
		return []loop.Key{c.Subject}
	case core.Pods.Kind:
		if c.Old == nil || c.New == nil || Standing(c.Old.Marks) != Standing(c.New.Marks) {
			return pods.Keys(v, c)
		}
	}
	return nil
}

// Standing is the last event that changed a pod in a way that matters to its set.
func Standing(pod view.Marks) event.Seq { return max(pod.Ready, pod.Labels, pod.Owners, pod.Deleting) }
