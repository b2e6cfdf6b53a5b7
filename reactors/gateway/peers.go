package gateway

import (
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"wake/projections/reach"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/networking"
	"wake/schemas/nodelink"
)

// peers is the share of the Peers that a node needs for the NetworkPolicies that govern its own pods.
type peers struct{}

func peerOf(pod *corev1.Pod) event.Subject { return nodelink.Peers.Subject(pod.Namespace, pod.Name) }

// lookUp finds an object in a view, or makes the Peer that the subject names.
func lookUp(v *view.View, s event.Subject) *view.Any {
	if s.Resource != nodelink.Peers.Resource() {
		return v.Lookup(s)
	}
	facts := &view.Facts{Kind: nodelink.Peers.Kind, Subject: s}
	if s == nodelink.DNSPeer {
		return &view.Any{Object: new(reach.DNSPeer(v)), Facts: facts}
	}
	pod, ok := view.Get(v, core.Pods, s.Namespace, s.Name)
	if !ok || pod.Object.Spec.HostNetwork {
		return nil
	}
	return &view.Any{Object: new(reach.OfPod(v, pod.Object).Peer), Facts: facts}
}

func (peers) allows(v *view.View, node string, entry *view.Any) bool {
	peer, ok := entry.Object.(*nodelink.Peer)
	if !ok {
		return false
	} else if entry.Subject == nodelink.DNSPeer {
		return reach.InUse(v)
	}
	for policy := range reach.Needing(v, reach.OfPeer(peer)) {
		if governsOn(v, policy, node) {
			return true
		}
	}
	return false
}

func (peers) list(v *view.View, node string) (subjects []event.Subject) {
	if reach.InUse(v) {
		subjects = append(subjects, nodelink.DNSPeer)
	}
	for policy := range view.List(v, networking.NetworkPolicies, "") {
		if governsOn(v, policy.Object, node) {
			for pod := range reach.NeededBy(v, policy.Object) {
				subjects = append(subjects, peerOf(pod))
			}
		}
	}
	return subjects
}

// affected leaves it all to compare.
func (peers) affected(*view.View, view.Change, func(string, event.Subject)) {}

// compare looks at each change from both views. A node needs a Peer because of a policy, a pod that it governs, the
// Peer's own pod and that one's namespace, and when two of them change together, only one view shows the tie.
func (peers) compare(before, after *view.View, changes []view.Change, touch func(string, event.Subject)) {
	was, is := reach.InUse(before), reach.InUse(after)
	if was != is {
		touch(everyNode, nodelink.DNSPeer)
	} else if !is {
		return
	}
	for _, sides := range [][2]*view.View{{before, after}, {after, before}} {
		d := peerDifference{v: sides[0], other: sides[1], touch: touch, governed: map[*networkingv1.NetworkPolicy]sets.Set[string]{}}
		for _, c := range changes {
			d.add(c.Subject)
		}
	}
}

// peerDifference touches the Peers that a node needs in v, and either does not need or has otherwise in the other view.
type peerDifference struct {
	v, other *view.View
	touch    func(node string, s event.Subject)
	governed map[*networkingv1.NetworkPolicy]sets.Set[string] // what nodesOf has found
}

func (d peerDifference) add(changed event.Subject) {
	entry, other := d.v.Lookup(changed), d.other.Lookup(changed)
	if entry == nil {
		return
	}
	relabelled := other == nil || !maps.Equal(entry.Object.GetLabels(), other.Object.GetLabels())
	switch obj := entry.Object.(type) {
	case *networkingv1.NetworkPolicy:
		if other == nil || other.Marks.Spec != entry.Marks.Spec {
			d.tellOfPolicy(obj, d.nodesOf(obj).UnsortedList()...)
		}
	case *corev1.Namespace:
		if relabelled {
			d.namespace(obj.Name)
		}
	case *corev1.Pod:
		if other == nil || !reflect.DeepEqual(reach.OfPod(d.v, obj), reach.OfPod(d.v, other.Object.(*corev1.Pod))) {
			d.tellOfPod(obj)
			d.firstOnNode(obj)
		}
	}
}

func (d peerDifference) namespace(name string) {
	if name == nodelink.DNSPeer.Namespace {
		d.touch(everyNode, nodelink.DNSPeer)
	}
	for pod := range view.List(d.v, core.Pods, name) {
		d.tellOfPod(pod.Object)
	}
}

// firstOnNode tells a pod's node of each policy that the pod brings into force there.
func (d peerDifference) firstOnNode(pod *corev1.Pod) {
	for policy := range view.List(d.v, networking.NetworkPolicies, pod.Namespace) {
		if reach.Governs(policy.Object, pod) && !governsOn(d.other, policy.Object, pod.Spec.NodeName) {
			d.tellOfPolicy(policy.Object, pod.Spec.NodeName)
		}
	}
}

func (d peerDifference) tellOfPolicy(policy *networkingv1.NetworkPolicy, nodes ...string) {
	for pod := range reach.NeededBy(d.v, policy) {
		for _, node := range nodes {
			d.touch(node, peerOf(pod))
		}
	}
}

func (d peerDifference) tellOfPod(pod *corev1.Pod) {
	for policy := range reach.Needing(d.v, reach.OfPod(d.v, pod)) {
		for node := range d.nodesOf(policy) {
			d.touch(node, peerOf(pod))
		}
	}
}

// nodesOf gives the nodes on which a policy governs a pod.
func (d peerDifference) nodesOf(policy *networkingv1.NetworkPolicy) sets.Set[string] {
	if d.governed[policy] == nil {
		d.governed[policy] = sets.New[string]()
		candidates := labels.SelectorFromValidatedSet(policy.Spec.PodSelector.MatchLabels)
		for pod := range view.Select(d.v, core.Pods, policy.Namespace, candidates) {
			if reach.Governs(policy, pod.Object) {
				d.governed[policy].Insert(pod.Object.Spec.NodeName)
			}
		}
	}
	return d.governed[policy]
}

func governsOn(v *view.View, policy *networkingv1.NetworkPolicy, node string) bool {
	for pod := range view.OnNode(v, core.Pods, node) {
		if reach.Governs(policy, pod.Object) {
			return true
		}
	}
	return false
}
