package scheduler

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
)

func keys(v *view.View, c view.Change) []loop.Key {
	if matters(c) && anyUnscheduled(v) {
		return []loop.Key{{}}
	}
	return nil
}

func anyUnscheduled(v *view.View) bool {
	for range view.Indexed(v, core.Pods, core.Unscheduled) {
		return true
	}
	return false
}

// matters reports whether a change could alter where a pod fits, or what it is told.
func matters(c view.Change) bool {
	if before, after, ok := view.Objects(c, core.Pods); ok {
		if !concerns(before) && !concerns(after) {
			return false
		}
		return redefined(c) || statusMatters(before, after)
	}
	if before, after, ok := view.Objects(c, core.Nodes); ok {
		return redefined(c) || c.Old.Marks.Ready != c.New.Marks.Ready ||
			!equality.Semantic.DeepEqual(before.Status.Allocatable, after.Status.Allocatable)
	}
	return (c.Kind == core.Namespaces.Kind && redefined(c)) || storageMatters(c)
}

func concerns(pod *corev1.Pod) bool { return pod != nil && (waits(pod) || occupies(pod)) }

// redefined reports whether the object came, went, began to go, or has another spec or other labels.
func redefined(c view.Change) bool {
	if c.Old == nil || c.New == nil {
		return true
	}
	was, is := c.Old.Marks, c.New.Marks
	return was.Spec != is.Spec || was.Labels != is.Labels || was.Deleting != is.Deleting
}

func statusMatters(before, after *corev1.Pod) bool {
	if waits(after) {
		return !reflect.DeepEqual(core.PodCondition(&before.Status, corev1.PodScheduled), core.PodCondition(&after.Status, corev1.PodScheduled))
	}
	return occupies(before) != occupies(after)
}
