package daemonset

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"

	"wake/reactors/revision"
	"wake/schemas/core"
	"wake/schemas/event"
)

func (s *set) standing(cause event.Seq) revision.Standing {
	next := s.Object.DeepCopy()
	status := &next.Status
	*status = appsv1.DaemonSetStatus{ObservedGeneration: next.Generation, Conditions: status.Conditions, CollisionCount: s.history.Collisions}
	var lastNodeEdit event.Seq
	for _, p := range s.posts {
		lastNodeEdit = max(lastNodeEdit, lastEdit(p.node.Marks))
		s.count(p, status)
	}
	wanted, was := status.DesiredNumberScheduled, &s.Object.Status
	status.NumberUnavailable = wanted - status.NumberAvailable
	if wanted != was.DesiredNumberScheduled {
		cause = max(lastNodeEdit, s.lastNodeDeletion())
	}
	return revision.Standing{
		Next: next, Complete: status.UpdatedNumberScheduled == wanted && status.NumberAvailable == wanted, Cause: cause,
		Summary: fmt.Sprintf("has pods on %d of %d nodes: %d up to date, %d ready, %d available",
			status.CurrentNumberScheduled, wanted, status.UpdatedNumberScheduled, status.NumberReady, status.NumberAvailable),
	}
}

// count adds a post to the status. Where it has two pods, the one that is to be replaced speaks for it.
func (s *set) count(p *post, status *appsv1.DaemonSetStatus) {
	if !p.wanted() {
		if len(p.pods) > 0 {
			status.NumberMisscheduled++
		}
		return
	}
	status.DesiredNumberScheduled++
	if len(p.pods) > 0 {
		status.CurrentNumberScheduled++
	}
	pod := cmp.Or(p.old, p.updated)
	if pod == nil {
		return
	}
	if pod == p.updated {
		status.UpdatedNumberScheduled++
	}
	if core.PodReady(pod.Object) {
		status.NumberReady++
	}
	if s.owner.Available(pod.Object) {
		status.NumberAvailable++
	}
}

// lastNodeDeletion is the latest since the set was last written, or 0.
func (s *set) lastNodeDeletion() event.Seq {
	for t := range s.in.View.DeletedSince(s.Version) {
		if t.Subject.Resource == core.Nodes.Resource() {
			return t.Deleted
		}
	}
	return 0
}
