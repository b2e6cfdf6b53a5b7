// Package assumed stands in for the nodes' agents where there are none, as in a plan. It assumes the best: a pod that
// has a node and its configuration starts and is ready at once, and one that is told to stop does.
package assumed

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// Blocked is the type of the note on a pod that could not start.
const Blocked = "FailedStart"

// New acts on the pods that are placed or deleted after an event. What a node was asked before then is its own business.
func New(after event.Seq) loop.Reactor {
	return loop.Reactor{Name: "assumed", Version: 1, Keys: keys, Decide: func(in loop.Input) loop.Decision { return decide(in, after) }}
}

func keys(v *view.View, c view.Change) (keys []loop.Key) {
	if c.Kind == core.Pods.Kind {
		return []loop.Key{c.Subject}
	}
	for pod := range view.Indexed(v, core.Pods, core.Uses(c.Subject)) {
		keys = append(keys, pod.Subject)
	}
	return keys
}

func decide(in loop.Input, after event.Seq) (d loop.Decision) {
	pod, ok := view.Get(in.View, core.Pods, in.Key.Namespace, in.Key.Name)
	switch {
	case !ok || pod.Object.Spec.NodeName == "":
	case pod.Marks.Deleting > after:
		d.Add(loop.Delete(core.Pods.Kind, pod.Object).Immediately().CausedBy(pod.Marks.Deleting).Because("assumed to stop"))
	case pod.Marks.Spec > after && pod.Marks.Deleting == 0 && pod.Object.Status.Phase == corev1.PodPending:
		d.Add(start(in, pod).CausedBy(pod.Marks.Spec))
	}
	return d
}

func start(in loop.Input, entry view.Entry[*corev1.Pod]) loop.Change {
	for _, source := range core.PodNeeds(entry.Object) {
		if in.View.Lookup(source) == nil {
			return loop.Note(core.Pods.Kind, entry.Object, event.Notice{
				Warning: true, Reason: Blocked, Message: fmt.Sprintf("it needs %s/%s, which does not exist", source.Resource, source.Name),
			})
		}
	}
	pod, now, address := entry.Object.DeepCopy(), metav1.NewTime(in.Now), addressFor(entry.Marks.Created)
	status := &pod.Status
	status.Phase, status.StartTime, status.PodIP, status.PodIPs = corev1.PodRunning, &now, address, []corev1.PodIP{{IP: address}}
	for _, condition := range []corev1.PodConditionType{corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == condition })
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	status.ContainerStatuses = nil
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, Ready: true, Started: new(true), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
	return loop.UpdateStatus(core.Pods, pod).As(event.PodReady).Because("assumed to start")
}

// addressFor makes up an address in 198.18.0.0/15, which RFC 2544 keeps for tests.
func addressFor(created event.Seq) string {
	const first, size = 198<<24 | 18<<16, 1 << 17
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(first+created%size)))).String()
}
