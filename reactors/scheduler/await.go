package scheduler

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// A pod is not bound before its claims are, since a provisioner may turn the node down and a bind cannot be undone.
// Meanwhile it is nominated to the node, which holds its room.

const (
	reasonAwaitsVolumes = "WaitingForVolumes"
	// provisionPause is the least time from one choice of a node for a pod's volumes to the next.
	provisionPause = 10 * time.Second
)

// awaitedSince is when a node was chosen for a pod that has waited for its volumes since, or nil.
func awaitedSince(p *corev1.Pod) *metav1.Time {
	if c := core.PodCondition(&p.Status, corev1.PodScheduled); c != nil && c.Reason == reasonAwaitsVolumes {
		return &c.LastProbeTime
	}
	return nil
}

func (c *cluster) lacksVolumes(p *pod) bool {
	needs, _ := c.needsOf(p)
	return slices.ContainsFunc(needs, func(n need) bool { return n.class != nil })
}

// selectionRefused reports whether admission has turned away an update to one of a pod's claims.
func (c *cluster) selectionRefused(p *pod) bool {
	return slices.ContainsFunc(core.PodClaims(p.Pod), func(claim event.Subject) bool {
		_, refused := c.view.Lookup(claim).LastNote(loop.VerbUpdate.RefusalType())
		return refused
	})
}

// turnedDown gives the time before which a pod is not tried again because a provisioner has refused its node, or zero.
// It then takes that node out of those that fit, if there are others.
func (c *cluster) turnedDown(p *pod, o *outcome) time.Time {
	since := awaitedSince(p.Pod)
	if since == nil {
		return time.Time{}
	}
	needs, _ := c.needsOf(p)
	if !slices.ContainsFunc(needs, func(n need) bool { return n.open() && metav1.HasAnnotation(n.Object.ObjectMeta, core.Provisioner) }) {
		return time.Time{}
	}
	if len(o.fit) > 1 {
		o.fit = slices.DeleteFunc(o.fit, func(n *node) bool { return n.Name == p.Status.NominatedNodeName })
	}
	return since.Add(provisionPause)
}

// await has a pod's volumes made ready for a node, and nominates the pod to it.
func (c *cluster) await(entry podEntry, p *pod, n *node, reason string, now time.Time) []loop.Change {
	changes := c.supply(entry, p, n)
	if len(changes) == 0 && awaitedSince(p.Pod) != nil && p.Status.NominatedNodeName == n.Name {
		return nil
	}
	waits := corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reasonAwaitsVolumes, Message: "its volumes are being made ready for " + n.Name,
		ObservedGeneration: p.Generation, LastProbeTime: metav1.NewTime(now), LastTransitionTime: metav1.NewTime(now),
	}
	return append(changes, tell(entry, waits, n.Name).As(event.PodAwaitsVolumes).Because("%s", reason))
}
