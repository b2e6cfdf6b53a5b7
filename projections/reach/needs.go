package reach

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/networking"
)

// Governs reports whether a policy isolates a pod that has, or may come to have, an address on some node.
func Governs(policy *networkingv1.NetworkPolicy, pod *corev1.Pod) bool {
	return pod.Namespace == policy.Namespace && pod.Spec.NodeName != "" && !pod.Spec.HostNetwork && matches(&policy.Spec.PodSelector, pod.Labels)
}

// Needs reports whether it takes more than a pod's address to tell what a policy's rules make of it.
func Needs(policy *networkingv1.NetworkPolicy, p Party) bool {
	if p.Role != Pod || !p.IP.IsValid() {
		return false
	}
	for _, direction := range policy.Spec.PolicyTypes {
		for _, rule := range networking.PolicyRules(policy, direction) {
			if Selects(policy.Namespace, rule.Peers, p) ||
				direction == Egress && len(Spans(Named(rule.Ports), p)) > 0 && Admits(policy.Namespace, rule.Peers, p) {
				return true
			}
		}
	}
	return false
}

// Named keeps the ports that are given by name.
func Named(ports []networkingv1.NetworkPolicyPort) []networkingv1.NetworkPolicyPort {
	return slices.DeleteFunc(slices.Clone(ports), func(port networkingv1.NetworkPolicyPort) bool { return !networking.IsNamedPort(port) })
}

// Needing yields the policies that need a party. One may come twice.
func Needing(v *view.View, p Party) iter.Seq[*networkingv1.NetworkPolicy] {
	return func(yield func(*networkingv1.NetworkPolicy) bool) {
		if p.Role != Pod {
			return
		}
		for _, candidates := range []iter.Seq[Policy]{
			view.List(v, networking.NetworkPolicies, p.Namespace), view.Indexed(v, networking.NetworkPolicies, networking.LooksAbroad),
		} {
			for policy := range candidates {
				if Needs(policy.Object, p) && !yield(policy.Object) {
					return
				}
			}
		}
	}
}

// NeededBy yields the pods that a policy needs. One may come twice.
func NeededBy(v *view.View, policy *networkingv1.NetworkPolicy) iter.Seq[*corev1.Pod] {
	return func(yield func(*corev1.Pod) bool) {
		for _, where := range haunts(v, policy) {
			for pod := range view.Select(v, core.Pods, where.namespace, labels.SelectorFromValidatedSet(where.labels)) {
				if Needs(policy, OfPod(v, pod.Object)) && !yield(pod.Object) {
					return
				}
			}
		}
	}
}

// haunt is a part of the cluster that a view's indexes can find. The zero value is all of it.
type haunt struct {
	namespace string
	labels    map[string]string
}

// haunts lists where the pods that a policy needs may be.
func haunts(v *view.View, policy *networkingv1.NetworkPolicy) (all []haunt) {
	hasBlock := func(peer networkingv1.NetworkPolicyPeer) bool { return peer.IPBlock != nil }
	for _, direction := range policy.Spec.PolicyTypes {
		for _, rule := range networking.PolicyRules(policy, direction) {
			if direction == Egress && len(Named(rule.Ports)) > 0 && (len(rule.Peers) == 0 || slices.ContainsFunc(rule.Peers, hasBlock)) {
				return []haunt{{}}
			}
			for _, peer := range rule.Peers {
				required := ptr.Deref(peer.PodSelector, metav1.LabelSelector{}).MatchLabels
				for _, namespace := range namespacesOf(v, policy.Namespace, peer) {
					all = append(all, haunt{namespace, required})
				}
			}
		}
	}
	return all
}

func namespacesOf(v *view.View, own string, peer networkingv1.NetworkPolicyPeer) (names []string) {
	switch {
	case peer.IPBlock != nil:
	case peer.NamespaceSelector == nil:
		names = []string{own}
	case matches(peer.NamespaceSelector, nil):
		names = []string{metav1.NamespaceAll}
	default:
		for namespace := range view.List(v, core.Namespaces, "") {
			if matches(peer.NamespaceSelector, namespace.Object.Labels) {
				names = append(names, namespace.Subject.Name)
			}
		}
	}
	return names
}
