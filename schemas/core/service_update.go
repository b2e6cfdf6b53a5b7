package core

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// prepareServiceUpdate lets a client ignore what the server gave a Service: such values stay when an update omits
// them, and go when a new type has no use for them. It is idempotent, since allocation runs between two calls.
func prepareServiceUpdate(svc, old *corev1.Service) {
	svc.Status = old.Status
	if !isLoadBalancer(&svc.Spec) {
		svc.Status.LoadBalancer = corev1.LoadBalancerStatus{}
	}
	carryAddresses(&svc.Spec, &old.Spec)
	carryNodePorts(&svc.Spec, &old.Spec)
	dropLeftovers(&svc.Spec, &old.Spec)
}

func carryAddresses(spec, old *corev1.ServiceSpec) {
	if hasClusterIP(spec) && hasClusterIP(old) {
		spec.ClusterIP = cmp.Or(spec.ClusterIP, old.ClusterIP)
		spec.IPFamilyPolicy = cmp.Or(spec.IPFamilyPolicy, old.IPFamilyPolicy)
		if len(spec.IPFamilies) == 0 {
			spec.IPFamilies = slices.Clone(old.IPFamilies)
		}
	}
	// clusterIPs follows clusterIP, unless the client has set it to something new.
	if len(spec.ClusterIPs) > 0 && !slices.Equal(spec.ClusterIPs, old.ClusterIPs) {
		return
	}
	switch spec.ClusterIP {
	case "":
		spec.ClusterIPs = nil
	case old.ClusterIP:
		spec.ClusterIPs = slices.Clone(old.ClusterIPs)
	default:
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
}

// carryNodePorts matches ports by name. A number that the client has moved to another port is not given back.
func carryNodePorts(spec, old *corev1.ServiceSpec) {
	if hasHealthCheck(spec) && hasHealthCheck(old) {
		spec.HealthCheckNodePort = cmp.Or(spec.HealthCheckNodePort, old.HealthCheckNodePort)
	}
	if !getsNodePorts(spec) || !getsNodePorts(old) {
		return
	}
	taken, former := nodePorts(spec), map[string]int32{}
	for _, port := range old.Ports {
		if !slices.Contains(taken, port.NodePort) {
			former[port.Name] = port.NodePort
		}
	}
	for i := range spec.Ports {
		spec.Ports[i].NodePort = cmp.Or(spec.Ports[i].NodePort, former[spec.Ports[i].Name])
	}
}

// dropLeftovers clears what only the old type could have. A value that the client changed stays, to be refused.
func dropLeftovers(spec, old *corev1.ServiceSpec) {
	lost := func(has func(*corev1.ServiceSpec) bool) bool { return has(old) && !has(spec) }
	if lost(hasClusterIP) {
		dropAddresses(spec, old)
	}
	former := nodePorts(old)
	isNew := func(port int32) bool { return !slices.Contains(former, port) }
	if lost(mayHaveNodePorts) && !slices.ContainsFunc(nodePorts(spec), isNew) {
		for i := range spec.Ports {
			spec.Ports[i].NodePort = 0
		}
	}
	if lost(hasHealthCheck) && spec.HealthCheckNodePort == old.HealthCheckNodePort {
		spec.HealthCheckNodePort = 0
	}
	if lost(isLoadBalancer) {
		dropUnchanged(&spec.AllocateLoadBalancerNodePorts, old.AllocateLoadBalancerNodePorts)
		dropUnchanged(&spec.LoadBalancerClass, old.LoadBalancerClass)
	}
	if lost(reachableFromOutside) && spec.ExternalTrafficPolicy == old.ExternalTrafficPolicy {
		spec.ExternalTrafficPolicy = ""
	}
}

func dropAddresses(spec, old *corev1.ServiceSpec) {
	if spec.ClusterIP == old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs) {
		spec.ClusterIP, spec.ClusterIPs = "", nil
	}
	if slices.Equal(spec.IPFamilies, old.IPFamilies) {
		spec.IPFamilies = nil
	}
	dropUnchanged(&spec.IPFamilyPolicy, old.IPFamilyPolicy)
}

func dropUnchanged[T comparable](field **T, old *T) {
	if ptr.Equal(*field, old) {
		*field = nil
	}
}
