package lifecycle

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresources "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"wake/schemas/core"
)

// Rejection is why a node will not run a pod.
type Rejection struct{ Reason, Message string }

// Admit checks that a new pod fits beside those that the node has accepted, and gives nil if it does.
// The scheduler has done the same, unless the pod named its node itself.
func Admit(pod *corev1.Pod, node *corev1.Node, accepted []*corev1.Pod) *Rejection {
	if pod.Spec.OS != nil && pod.Spec.OS.Name != corev1.Linux {
		return &Rejection{"PodOSNotSupported", fmt.Sprintf("the pod is for %s, and the node runs Linux", pod.Spec.OS.Name)}
	}
	if rejection := lacksResources(pod, node, accepted); rejection != nil {
		return rejection
	}
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches { // a term that cannot be parsed matches nothing
		return &Rejection{"NodeAffinity", "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector"}
	}
	if slices.ContainsFunc(accepted, func(other *corev1.Pod) bool { return sharesHostPort(pod, other) }) {
		return &Rejection{"NodePorts", "Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports"}
	}
	for _, taint := range node.Spec.Taints {
		tolerates := func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Background(), &taint, false) }
		if taint.Effect == corev1.TaintEffectNoExecute && !slices.ContainsFunc(pod.Spec.Tolerations, tolerates) {
			return &Rejection{"TaintToleration", "Predicate TaintToleration failed: the pod does not tolerate " + taint.ToString()}
		}
	}
	return nil
}

func lacksResources(pod *corev1.Pod, node *corev1.Node, accepted []*corev1.Pod) *Rejection {
	requestsOf := func(pod *corev1.Pod) corev1.ResourceList {
		requests := podresources.PodRequests(pod, podresources.PodResourcesOptions{})
		requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
		return requests
	}
	wanted, used := requestsOf(pod), map[corev1.ResourceName]int64{}
	for _, other := range accepted {
		for name, quantity := range requestsOf(other) {
			used[name] += units(name, quantity)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		requested, capacity := units(name, wanted[name]), units(name, node.Status.Allocatable[name])
		if requested > 0 && requested > capacity-used[name] {
			return &Rejection{"OutOf" + string(name), fmt.Sprintf(
				"Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d", name, requested, used[name], capacity)}
		}
	}
	return nil
}

func units(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

func sharesHostPort(a, b *corev1.Pod) bool {
	everywhere := func(ip string) bool { return ip == "" || ip == "0.0.0.0" }
	for _, mine := range hostPorts(a) {
		for _, theirs := range hostPorts(b) {
			sameAddress := mine.HostIP == theirs.HostIP || everywhere(mine.HostIP) || everywhere(theirs.HostIP)
			if mine.HostPort == theirs.HostPort && mine.Protocol == theirs.Protocol && sameAddress {
				return true
			}
		}
	}
	return false
}

func hostPorts(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	for i, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, port := range c.Ports {
			if port.HostPort != 0 && (i >= len(pod.Spec.InitContainers) || core.IsSidecar(&c)) {
				ports = append(ports, port)
			}
		}
	}
	return ports
}
