package loadbalancer

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/discovery"
)

func keys(v *view.View, c view.Change) (keys []loop.Key) {
	if before, after, ok := view.Objects(c, core.Nodes); ok && !sameStanding(before, after) {
		return append(under(v, core.BalancedOnNodes), under(v, core.BalancedFromPool)...)
	}
	// Of the Services, only a Gateway's can change which ports the proxy holds, unless by a node port, which is seen to below.
	if routes.MovesPorts(c) && (c.Kind != core.Services.Kind || len(c.Latest().Object.GetOwnerReferences()) > 0) {
		keys = under(v, core.BalancedOnNodes)
	}
	for _, side := range []*view.Any{c.Old, c.New} {
		switch {
		case side == nil:
		case c.Kind == core.Services.Kind:
			keys = append(keys, concernedBy(v, side.Object.(*corev1.Service))...)
		case c.Kind == core.Pods.Kind:
			for _, port := range core.HostPorts(side.Object.(*corev1.Pod)) {
				keys = append(keys, under(v, core.WantsPort(port.HostPort))...)
			}
		case c.Kind == discovery.EndpointSlices.Kind:
			svc, ok := view.Get(v, core.Services, c.Subject.Namespace, side.Object.GetLabels()[discoveryv1.LabelServiceName])
			if ok && core.AsksForBalancer(svc.Object) && isLocal(svc.Object) {
				keys = append(keys, svc.Subject)
			}
		}
	}
	return keys
}

// concernedBy lists a Service itself, and those that may want a port or an address that it has.
func concernedBy(v *view.View, svc *corev1.Service) (keys []loop.Key) {
	if core.AsksForBalancer(svc) || core.Balancing(svc) != "" {
		keys = append(keys, core.Services.SubjectOf(svc))
	}
	external := len(svc.Spec.ExternalIPs) > 0
	if external || svc.Spec.LoadBalancerIP != "" || len(svc.Status.LoadBalancer.Ingress) > 0 {
		keys = append(keys, under(v, core.AwaitsAddress)...)
	}
	numbers := []int32{svc.Spec.HealthCheckNodePort}
	for _, port := range svc.Spec.Ports {
		if numbers = append(numbers, port.NodePort); external {
			numbers = append(numbers, port.Port)
		}
	}
	if ingress := svc.Status.LoadBalancer.Ingress; len(ingress) > 0 {
		for _, status := range ingress[0].Ports {
			numbers = append(numbers, status.Port)
		}
	}
	for _, number := range numbers {
		if number != 0 {
			keys = append(keys, under(v, core.WantsPort(number))...)
		}
	}
	return keys
}

func sameStanding(a, b *corev1.Node) bool {
	return a != nil && b != nil && core.NodeReady(a) == core.NodeReady(b) && isExcluded(a) == isExcluded(b) &&
		a.Spec.Unschedulable == b.Spec.Unschedulable && core.NodeIP(a) == core.NodeIP(b) && maps.Equal(a.Annotations, b.Annotations)
}

func under(v *view.View, term string) (keys []loop.Key) {
	for svc := range view.Indexed(v, core.Services, term) {
		keys = append(keys, svc.Subject)
	}
	return keys
}
