package looptest

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
)

// Pods copies every pod, oldest first.
func (w *World) Pods() []*corev1.Pod {
	entries := slices.SortedFunc(view.List(w.View, core.Pods, ""), func(a, b view.Entry[*corev1.Pod]) int {
		return cmp.Compare(a.Marks.Created, b.Marks.Created)
	})
	pods := make([]*corev1.Pod, len(entries))
	for i, entry := range entries {
		pods[i] = entry.Object.DeepCopy()
	}
	return pods
}

// SetReady stands in for the scheduler and an agent: it has the pod running on a node, ready or not.
// As with them, a pod's first start is caused by its creation, and any later change is a root.
func (w *World) SetReady(pod *corev1.Pod, ready bool) event.Seq {
	w.t.Helper()
	entry, ok := view.Get(w.View, core.Pods, pod.Namespace, pod.Name)
	if !ok {
		w.t.Fatalf("cannot run pod %s: it does not exist", pod.Name)
	}
	var cause event.Seq
	if entry.Object.Status.Phase != corev1.PodRunning {
		cause = entry.Marks.Created
	}
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(w.Now)}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	pod = entry.Object.DeepCopy()
	pod.Spec.NodeName = cmp.Or(pod.Spec.NodeName, "n1")
	pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{condition}
	return w.PutCausedBy(pod, cause)
}

// RunPods settles the reactors, starts new pods and removes terminating ones, until nothing is left to do.
// A pod becomes ready if healthy is nil or says so.
func (w *World) RunPods(healthy func(*corev1.Pod) bool) {
	w.t.Helper()
	for moved := true; moved; {
		w.Settle()
		before := w.View.Seq()
		for _, pod := range w.Pods() {
			switch {
			case pod.DeletionTimestamp != nil && len(pod.Finalizers) == 0:
				w.Remove(pod)
			case pod.Status.Phase == corev1.PodPending:
				w.SetReady(pod, healthy == nil || healthy(pod))
			}
		}
		moved = w.View.Seq() != before
	}
}

// Typed lists the events of one type after seq.
func (w *World) Typed(eventType string, seq event.Seq) []*event.Event {
	return slices.DeleteFunc(slices.Clone(w.Since(seq)), func(e *event.Event) bool { return e.Type != event.TypePrefix+eventType })
}
