package daemonset

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/replica"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
)

// post is a node with the set's pods that are on it, or are meant for it.
type post struct {
	node view.Entry[*corev1.Node]
	// objection is why it is to get no pod, or "". If stays, those that it has may remain all the same.
	objection string
	stays     bool
	// pods has first those that are on the node, and among them the oldest.
	pods []replica.Pod
	// old and updated are the active pods that it keeps, of an earlier revision and of the latest. Either may be nil.
	old, updated *replica.Pod
}

func (p *post) wanted() bool { return p.objection == "" }

// lastEdit is the last event that may have changed whether a node is eligible.
func lastEdit(node view.Marks) event.Seq { return max(node.Spec, node.Labels) }

// survey makes the posts, and deletes the pods that wait for a node which is gone. Those that were on it go with it.
func (s *set) survey(members []replica.Pod) {
	byNode := map[string][]replica.Pod{}
	for _, pod := range members {
		byNode[targetOf(pod.Object)] = append(byNode[targetOf(pod.Object)], pod)
	}
	eligibility := apps.EligibilityOf(s.Object)
	for node := range view.List(s.in.View, core.Nodes, "") {
		p := &post{node: node, pods: byNode[node.Subject.Name]}
		p.objection, p.stays = eligibility.Objection(node.Object)
		slices.SortFunc(p.pods, func(a, b replica.Pod) int {
			return cmp.Or(cmp.Compare(b.Object.Spec.NodeName, a.Object.Spec.NodeName), cmp.Compare(a.Marks.Created, b.Marks.Created))
		})
		s.posts = append(s.posts, p)
		delete(byNode, node.Subject.Name)
	}
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		for _, pod := range byNode[node] {
			if node != "" && pod.Object.Spec.NodeName == "" && pod.Marks.Deleting == 0 {
				gone := s.in.View.LastDeletion(core.Nodes.Subject("", node), pod.Marks.Created)
				s.work.Add(s.owner.Delete(pod.Object).CausedBy(max(gone, pod.Marks.Owners)).Because("it waits for node %s, which is gone", node))
			}
		}
	}
}

// byNode tells a set's pods apart by their nodes.
func byNode(t *view.Tombstone) string { return t.Node }

// staff gives a post a pod if it has none, and deletes those that it should not have.
func (s *set) staff(p *post) {
	name, edit := p.node.Subject.Name, max(s.Marks.Template, lastEdit(p.node.Marks))
	blocked, surges := false, apps.Surges(s.Object)
	for i, pod := range p.pods {
		kept := &p.old
		if s.isUpdated(pod) {
			kept = &p.updated
		}
		switch {
		case pod.Marks.Deleting != 0:
			blocked = blocked || !surges // without a surge, two never run side by side
		case !p.stays:
			s.work.Add(s.owner.Delete(pod.Object).CausedBy(max(edit, pod.Marks.Owners)).Because("node %s %s", name, p.objection))
		case core.PodFinished(pod.Object):
			s.owner.Clear(&s.work, pod, byNode, name)
			blocked = true
		case *kept != nil || (!surges && cmp.Or(p.old, p.updated) != nil):
			s.work.Add(s.owner.Delete(pod.Object).CausedBy(max(s.Marks.Spec, replica.Standing(pod.Marks))).
				Because("node %s has an older pod of DaemonSet %s", name, s.Object.Name))
		default:
			*kept = &p.pods[i]
		}
	}
	if p.wanted() && p.old == nil && p.updated == nil && !blocked && s.hasRoom() {
		create := s.create(name).CausedBy(edit).Because("node %s is eligible for DaemonSet %s", name, s.Object.Name)
		s.creations = append(s.creations, s.owner.Replacing(create, byNode, name))
	}
}
