package reachtest

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/schemas/core"
	"wake/schemas/networking"
)

// What random objects are made of. There is little of each, so that they often meet.
var (
	Protocols = []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP}
	Ports     = []int32{53, 80, 81, 90}
	Outsiders = []string{"192.0.2.77", "198.51.100.1", "8.8.8.8"}

	portNames = []string{"http", "dns"}
	blocks    = []networkingv1.IPBlock{
		{CIDR: "0.0.0.0/0"},
		{CIDR: "0.0.0.0/0", Except: []string{"10.0.0.0/8", "192.0.2.0/30"}},
		{CIDR: "192.0.2.9/24", Except: []string{"192.0.2.77/32"}},
		{CIDR: "192.0.2.2/32"},
		{CIDR: "10.244.0.0/16", Except: []string{"10.244.1.0/29", "10.244.1.4/30"}},
		{CIDR: "10.096.0.10/32"},
		{CIDR: "::/0"},
	}
)

// Stir makes one change to a pod, a policy or a namespace's labels.
func (w *World) Stir() {
	namespace, number := w.random.IntN(2), w.random.IntN(4)
	meta := metav1.ObjectMeta{Namespace: Namespaces[namespace], Name: fmt.Sprint("x", number), Labels: w.labels()}
	switch dice := w.random.IntN(12); {
	case dice < 5:
		w.Put(core.Pods.Kind, w.pod(meta, 2+4*namespace+number))
	case dice < 6:
		w.Delete(core.Pods.Kind, meta.Namespace, meta.Name)
	case dice < 9:
		w.Put(networking.NetworkPolicies.Kind, w.policy(meta))
	case dice < 11:
		w.Delete(networking.NetworkPolicies.Kind, meta.Namespace, meta.Name)
	default:
		w.Put(core.Namespaces.Kind, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: pick(w, Namespaces...), Labels: w.labels()}})
	}
}

func pick[T any](w *World, among ...T) T { return among[w.random.IntN(len(among))] }

func some[T any](w *World, most int, one func() T) (all []T) {
	for range w.random.IntN(most + 1) {
		all = append(all, one())
	}
	return all
}

func (w *World) labels() map[string]string {
	return pick(w, nil, map[string]string{"app": "web"}, map[string]string{"app": "db"}, map[string]string{"app": "web", "tier": ""})
}

func (w *World) pod(meta metav1.ObjectMeta, host int) *corev1.Pod {
	node := w.random.IntN(len(Nodes))
	ports := some(w, 3, func() corev1.ContainerPort {
		return corev1.ContainerPort{Name: pick(w, portNames...), ContainerPort: pick(w, Ports...), Protocol: pick(w, Protocols...)}
	})
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: Nodes[node], Containers: []corev1.Container{{Ports: ports}}}}
	pod.Status.PodIP = fmt.Sprintf("10.244.%d.%d", node, host)
	pod.UID = types.UID(pod.Status.PodIP)
	switch w.random.IntN(10) {
	case 0:
		pod.Spec.HostNetwork, pod.Status.PodIP = true, fmt.Sprint("192.0.2.", node+1)
	case 1:
		pod.Status.Phase = corev1.PodSucceeded
	case 2:
		pod.Spec.NodeName, pod.Status.PodIP = "", ""
	}
	return pod
}

func (w *World) policy(meta metav1.ObjectMeta) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{ObjectMeta: meta, Spec: networkingv1.NetworkPolicySpec{
		PodSelector: *w.selector(),
		PolicyTypes: pick(w, nil, networking.PolicyDirections, networking.PolicyDirections[1:]),
		Ingress: some(w, 2, func() networkingv1.NetworkPolicyIngressRule {
			return networkingv1.NetworkPolicyIngressRule{From: some(w, 2, w.peer), Ports: some(w, 2, w.port)}
		}),
		Egress: some(w, 2, func() networkingv1.NetworkPolicyEgressRule {
			return networkingv1.NetworkPolicyEgressRule{To: some(w, 2, w.peer), Ports: some(w, 2, w.port)}
		}),
	}}
}

func (w *World) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: pick(w, nil, w.labels()), MatchExpressions: pick(w, nil, nil, []metav1.LabelSelectorRequirement{pick(w,
		metav1.LabelSelectorRequirement{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: []string{"web", "db"}},
		metav1.LabelSelectorRequirement{Key: "app", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"web"}},
		metav1.LabelSelectorRequirement{Key: "tier", Operator: metav1.LabelSelectorOpExists},
		metav1.LabelSelectorRequirement{Key: "tier", Operator: metav1.LabelSelectorOpDoesNotExist},
	)})}
}

func (w *World) peer() networkingv1.NetworkPolicyPeer {
	return pick(w,
		networkingv1.NetworkPolicyPeer{PodSelector: w.selector()},
		networkingv1.NetworkPolicyPeer{NamespaceSelector: w.selector()},
		networkingv1.NetworkPolicyPeer{NamespaceSelector: w.selector(), PodSelector: w.selector()},
		networkingv1.NetworkPolicyPeer{IPBlock: new(pick(w, blocks...))},
	)
}

func (w *World) port() networkingv1.NetworkPolicyPort {
	port := pick(w,
		networkingv1.NetworkPolicyPort{},
		networkingv1.NetworkPolicyPort{Port: new(intstr.FromInt32(pick(w, Ports...)))},
		networkingv1.NetworkPolicyPort{Port: new(intstr.FromInt32(80)), EndPort: new(int32(81))},
		networkingv1.NetworkPolicyPort{Port: new(intstr.FromString(pick(w, portNames...)))},
	)
	port.Protocol = new(pick(w, Protocols...))
	return port
}
