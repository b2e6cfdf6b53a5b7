package daemonset

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/reactors/replica"
	"wake/schemas/apps"
	"wake/schemas/core"
)

// portion rounds a percentage of the nodes up.
func portion(limit *intstr.IntOrString, nodes int) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(limit, nodes, true) // validation lets no other string in
	return n
}

// roll replaces old pods, on as many nodes at a time as the strategy allows. One that is not available is no loss,
// so it is replaced whatever the limit.
func (s *set) roll() {
	strategy := s.Object.Spec.UpdateStrategy
	if strategy.Type != appsv1.RollingUpdateDaemonSetStrategyType {
		return
	}
	limit, step := strategy.RollingUpdate.MaxUnavailable, s.makeWay
	if apps.Surges(s.Object) {
		limit, step = strategy.RollingUpdate.MaxSurge, s.overlap
	}
	var nodes, busy int
	var waiting []*post
	for _, p := range s.posts {
		if p.wanted() {
			nodes++
		}
		switch {
		case p.old != nil && p.updated == nil && s.owner.Available(p.old.Object):
			waiting = append(waiting, p)
		case step(p):
			busy++
		}
	}
	room := max(1, portion(limit, nodes)) - busy
	for _, p := range waiting {
		if room > 0 && step(p) {
			room--
		}
	}
}

// makeWay deletes a post's old pod, after which staff makes the new one. It reports whether the post is unavailable.
func (s *set) makeWay(p *post) bool {
	switch {
	case p.old != nil:
		s.retire(p.old, "it makes way for")
		return true
	case p.updated != nil:
		return !s.owner.Available(p.updated.Object)
	}
	return p.wanted()
}

// overlap starts a post's new pod beside the old, and deletes the old once the new is available.
// It reports whether the post counts against maxSurge.
func (s *set) overlap(p *post) bool {
	switch {
	case p.old == nil:
	case p.updated == nil && !p.wanted():
		s.retire(p.old, "its node can have no new pod, and it is older than")
	case p.updated == nil:
		// A new pod that has failed here has to be cleared first, at the pace of the back-off.
		if s.hasRoom() && !slices.ContainsFunc(p.pods, func(pod replica.Pod) bool { return pod.Marks.Deleting == 0 && core.PodFinished(pod.Object) }) {
			s.creations = append(s.creations, s.create(p.node.Subject.Name).CausedBy(s.Marks.Template).
				Because("it is to take over from %s", p.old.Subject.Name))
		}
		return s.owner.Available(p.old.Object)
	case s.owner.Available(p.updated.Object) || !core.PodReady(p.old.Object):
		s.retire(p.old, "its node has a pod of")
		return !s.owner.Available(p.updated.Object)
	default:
		return true
	}
	return false
}

func (s *set) retire(pod *replica.Pod, why string) {
	s.work.Add(s.owner.Delete(pod.Object).CausedBy(max(s.Marks.Template, pod.Marks.Labels)).Because("%s revision %d", why, s.history.Latest.Revision))
}
