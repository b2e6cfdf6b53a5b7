package endpointslice

import (
	"net/netip"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/projections/view"
	"wake/schemas/core"
)

// target is the endpoint that a pod calls for. It can share a slice only with targets that have the same ports.
type target struct {
	endpoint discoveryv1.Endpoint
	ports    []discoveryv1.EndpointPort
	pod      podEntry
	node     nodeEntry
}

// targets lists the Service's endpoints as they should be, by pod name.
func targets(v *view.View, service *corev1.Service) (all []*target) {
	for pod := range view.Select(v, core.Pods, service.Namespace, labels.SelectorFromValidatedSet(service.Spec.Selector)) {
		address := addressOf(pod.Object)
		node, onNode := view.Get(v, core.Nodes, "", pod.Object.Spec.NodeName)
		if address != "" && (onNode || service.Spec.PublishNotReadyAddresses) {
			all = append(all, &target{endpointOf(service, pod.Object, address, zoneOf(node.Object)), portsOf(service, pod.Object), pod, node})
		}
	}
	return all
}

// addressOf gives the IPv4 address at which a pod may be reached, or "". A finished pod's may be another's by now.
func addressOf(pod *corev1.Pod) string {
	if pod == nil || core.PodFinished(pod) {
		return ""
	}
	for _, podIP := range pod.Status.PodIPs {
		if ip, err := netip.ParseAddr(podIP.IP); err == nil && ip.Is4() {
			return podIP.IP
		}
	}
	return ""
}

func zoneOf(node *corev1.Node) string {
	if node == nil {
		return ""
	}
	return node.Labels[corev1.LabelTopologyZone]
}

func endpointOf(service *corev1.Service, pod *corev1.Pod, address, zone string) discoveryv1.Endpoint {
	serving, terminating := core.PodReady(pod), pod.DeletionTimestamp != nil
	ready := service.Spec.PublishNotReadyAddresses || serving && !terminating
	e := discoveryv1.Endpoint{
		Addresses:  []string{address},
		Conditions: discoveryv1.EndpointConditions{Ready: &ready, Serving: &serving, Terminating: &terminating},
		TargetRef:  &corev1.ObjectReference{Kind: core.Pods.GVK.Kind, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		NodeName:   unlessEmpty(pod.Spec.NodeName),
		Zone:       unlessEmpty(zone),
	}
	if pod.Spec.Subdomain == service.Name {
		e.Hostname = unlessEmpty(pod.Spec.Hostname)
	}
	if ready && service.Spec.TrafficDistribution != nil {
		e.Hints = hints(*service.Spec.TrafficDistribution, pod.Spec.NodeName, zone)
	}
	return e
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// hints say whose traffic an endpoint is for. Every distribution prefers the same zone, and one the same node before it.
func hints(distribution, node, zone string) *discoveryv1.EndpointHints {
	var h discoveryv1.EndpointHints
	if zone != "" {
		h.ForZones = []discoveryv1.ForZone{{Name: zone}}
	}
	if distribution == corev1.ServiceTrafficDistributionPreferSameNode && node != "" {
		h.ForNodes = []discoveryv1.ForNode{{Name: node}}
	}
	if h.ForZones == nil && h.ForNodes == nil {
		return nil
	}
	return &h
}

// portsOf resolves the Service's ports for one pod, leaving out those whose target is a name that the pod lacks.
func portsOf(service *corev1.Service, pod *corev1.Pod) (ports []discoveryv1.EndpointPort) {
	for i := range service.Spec.Ports {
		p := &service.Spec.Ports[i]
		number, found := p.TargetPort.IntVal, true
		if p.TargetPort.Type == intstr.String {
			number, found = namedPort(pod, p.TargetPort.StrVal, p.Protocol)
		}
		if found {
			ports = append(ports, discoveryv1.EndpointPort{Name: &p.Name, Protocol: &p.Protocol, Port: &number, AppProtocol: p.AppProtocol})
		}
	}
	return ports
}

func namedPort(pod *corev1.Pod, name string, protocol corev1.Protocol) (int32, bool) {
	find := func(containers []corev1.Container, counts func(*corev1.Container) bool) (int32, bool) {
		for i := range containers {
			for _, port := range containers[i].Ports {
				if port.Name == name && port.Protocol == protocol && counts(&containers[i]) {
					return port.ContainerPort, true
				}
			}
		}
		return 0, false
	}
	if number, ok := find(pod.Spec.Containers, func(*corev1.Container) bool { return true }); ok {
		return number, true
	}
	return find(pod.Spec.InitContainers, core.IsSidecar)
}

func samePorts(a, b []discoveryv1.EndpointPort) bool {
	return slices.EqualFunc(a, b, func(a, b discoveryv1.EndpointPort) bool { return reflect.DeepEqual(a, b) })
}
