package core

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"

	"wake/schemas/check"
)

func warnService(svc *corev1.Service) []string {
	const noTopology = "traffic is spread evenly over the ready endpoints"
	root := check.Object()
	annotations, f, spec := root.Child("metadata", "annotations"), root.Child("spec"), &svc.Spec
	for _, key := range []string{corev1.AnnotationTopologyMode, corev1.DeprecatedAnnotationTopologyAwareHints} {
		annotations.Key(key).Ignored(svc.Annotations[key] != "", noTopology)
	}
	f.Child("trafficDistribution").Ignored(spec.TrafficDistribution != nil, noTopology)

	const ranges = corev1.AnnotationLoadBalancerSourceRangesKey
	annotations.Key(ranges).Ignored(svc.Annotations[ranges] != "", "set spec.loadBalancerSourceRanges instead")
	if len(spec.LoadBalancerSourceRanges) > 0 && getsNodePorts(spec) {
		f.Child("loadBalancerSourceRanges").Warn("guards the addresses in status.loadBalancer, but not the node ports; set allocateLoadBalancerNodePorts to false to have none")
	}
	for i, ip := range spec.ExternalIPs {
		f := f.Child("externalIPs").Index(i)
		f.Ignored(netutils.IsIPv6String(ip), "only IPv4 is routed")
		f.Ignored(len(validation.IsValidIP(f.Path(), ip)) > 0, "write the address in its standard form, without leading zeros")
	}
	warnUnusedFields(f, spec)
	return root.Warnings()
}

// warnUnusedFields names the fields that mean nothing for a Service of this type, in any cluster.
func warnUnusedFields(f check.Field, spec *corev1.ServiceSpec) {
	if spec.ExternalName != "" && hasClusterIP(spec) {
		f.Child("externalName").Warn("has no effect unless `type` is ExternalName")
	}
	if spec.LoadBalancerIP != "" && !isLoadBalancer(spec) {
		f.Child("loadBalancerIP").Warn("has no effect unless `type` is LoadBalancer")
	}
	if hasClusterIP(spec) && !isHeadless(spec) {
		return
	}
	const why = "has no effect on a Service without a cluster IP"
	if len(spec.ExternalIPs) > 0 {
		f.Child("externalIPs").Warn(why)
	}
	if spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		f.Child("sessionAffinity").Warn(why)
	}
}
