package core

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"wake/schemas/check"
)

const (
	maxAffinitySeconds = 24 * 60 * 60
	onlyLoadBalancers  = "may only be used when `type` is 'LoadBalancer'"
)

func isHeadless(spec *corev1.ServiceSpec) bool { return spec.ClusterIP == corev1.ClusterIPNone }

func validateService(svc *corev1.Service) field.ErrorList {
	root := check.Namespaced(&svc.ObjectMeta, apivalidation.NameIsDNS1035Label)
	f, spec := root.Child("spec"), &svc.Spec
	check.NeedOneOf(f.Child("type"), spec.Type,
		corev1.ServiceTypeClusterIP, corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
	f.Child("selector").Labels(spec.Selector)
	checkServicePorts(f.Child("ports"), spec)
	if hasClusterIP(spec) {
		checkClusterIPs(f.Child("clusterIPs"), spec)
		checkFamilies(f, spec)
	} else {
		checkExternalName(f, spec)
	}
	for i, ip := range spec.ExternalIPs {
		f.Child("externalIPs").Index(i).EndpointIP(ip)
	}
	checkTrafficPolicies(f, spec)
	checkLoadBalancer(f, spec)
	checkServiceAnnotations(root.Child("metadata", "annotations"), svc)
	return root.Faults()
}

func checkServiceAnnotations(f check.Field, svc *corev1.Service) {
	mode, hasMode := svc.Annotations[corev1.AnnotationTopologyMode]
	if hints, hasHints := svc.Annotations[corev1.DeprecatedAnnotationTopologyAwareHints]; hasMode && hasHints && mode != hints {
		f.Key(corev1.AnnotationTopologyMode).Invalid(mode, "must agree with "+corev1.DeprecatedAnnotationTopologyAwareHints)
	}
	if ranges, ok := svc.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]; ok && len(svc.Spec.LoadBalancerSourceRanges) == 0 {
		f := f.Key(corev1.AnnotationLoadBalancerSourceRangesKey)
		forbidUnlessLoadBalancer(f, true, &svc.Spec)
		for cidr := range strings.FieldsFuncSeq(ranges, func(r rune) bool { return r == ',' || r == ' ' }) {
			f.CIDR(cidr)
		}
	}
}

func checkServicePorts(list check.Field, spec *corev1.ServiceSpec) {
	if len(spec.Ports) == 0 && hasClusterIP(spec) && !isHeadless(spec) {
		list.Required("")
	}
	names, ports, nodePorts := sets.New[string](), sets.New[string](), sets.New[string]()
	for i, port := range spec.Ports {
		f := list.Index(i)
		if port.Name != "" {
			f.Child("name").Is(port.Name, validation.IsDNS1123Label)
			check.Unique(f.Child("name"), names, port.Name)
		} else if len(spec.Ports) > 1 {
			f.Child("name").Required("each of several ports needs a name")
		}
		check.Port(f.Child("port"), port.Port)
		check.Unique(f, ports, fmt.Sprintf("%d/%s", port.Port, port.Protocol))
		f.Child("protocol").Protocol(port.Protocol)
		f.Child("targetPort").PortOrName(port.TargetPort)
		if port.AppProtocol != nil {
			f.Child("appProtocol").Is(*port.AppProtocol, validation.IsQualifiedName)
		}
		if port.NodePort == 0 {
			continue
		}
		check.Unique(f.Child("nodePort"), nodePorts, fmt.Sprintf("%d/%s", port.NodePort, port.Protocol))
		if spec.Type == corev1.ServiceTypeClusterIP {
			f.Child("nodePort").Forbidden("may not be used when `type` is 'ClusterIP'")
		}
	}
}

func checkClusterIPs(f check.Field, spec *corev1.ServiceSpec) {
	ips := spec.ClusterIPs
	switch {
	case len(ips) == 0:
	case ips[0] != spec.ClusterIP:
		f.Invalid(ips, "the first address must be that of `clusterIP`")
	case !isHeadless(spec):
		for i, ip := range ips {
			if f.Index(i).IP(ip) && i < len(spec.IPFamilies) && netutils.IsIPv6String(ip) != (spec.IPFamilies[i] == corev1.IPv6Protocol) {
				f.Index(i).Invalid(ip, "must be of the family at the same place in `ipFamilies`")
			}
		}
		f.OneOfEachFamily(ips)
	case len(ips) > 1:
		f.Invalid(ips, "None must be the only value")
	case mayHaveNodePorts(spec):
		f.Index(0).Invalid(ips[0], fmt.Sprintf("may not be set to 'None' for %s services", spec.Type))
	}
}

func checkFamilies(f check.Field, spec *corev1.ServiceSpec) {
	seen := sets.New[corev1.IPFamily]()
	for i, family := range spec.IPFamilies {
		check.OneOf(f.Child("ipFamilies").Index(i), family, corev1.IPv4Protocol, corev1.IPv6Protocol)
		check.Unique(f.Child("ipFamilies").Index(i), seen, family)
	}
	check.NilOrOneOf(f.Child("ipFamilyPolicy"), spec.IPFamilyPolicy,
		corev1.IPFamilyPolicyPreferDualStack, corev1.IPFamilyPolicyRequireDualStack, corev1.IPFamilyPolicySingleStack)
}

func checkExternalName(f check.Field, spec *corev1.ServiceSpec) {
	const why = "may not be set for ExternalName services"
	f.Child("externalName").Must(strings.TrimSuffix(spec.ExternalName, "."), validation.IsDNS1123Subdomain)
	f.Child("clusterIPs").ForbiddenIf(len(spec.ClusterIPs) > 0, why)
	f.Child("ipFamilies").ForbiddenIf(len(spec.IPFamilies) > 0, why)
	f.Child("ipFamilyPolicy").ForbiddenIf(spec.IPFamilyPolicy != nil, why)
}

func checkTrafficPolicies(f check.Field, spec *corev1.ServiceSpec) {
	check.NeedOneOf(f.Child("sessionAffinity"), spec.SessionAffinity, corev1.ServiceAffinityClientIP, corev1.ServiceAffinityNone)
	if seconds := affinitySeconds(spec); seconds != nil && spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		check.Between(f.Child("sessionAffinityConfig", "clientIP", "timeoutSeconds"), *seconds, 1, maxAffinitySeconds)
	}
	if external := f.Child("externalTrafficPolicy"); reachableFromOutside(spec) {
		check.NeedOneOf(external, spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal)
	} else if spec.ExternalTrafficPolicy != "" {
		external.Invalid(spec.ExternalTrafficPolicy, "may only be set for a Service with node ports or external IPs")
	}
	check.NilOrOneOf(f.Child("internalTrafficPolicy"), spec.InternalTrafficPolicy,
		corev1.ServiceInternalTrafficPolicyCluster, corev1.ServiceInternalTrafficPolicyLocal)
	check.NilOrOneOf(f.Child("trafficDistribution"), spec.TrafficDistribution,
		"PreferClose", corev1.ServiceTrafficDistributionPreferSameZone, corev1.ServiceTrafficDistributionPreferSameNode)
}

func checkLoadBalancer(f check.Field, spec *corev1.ServiceSpec) {
	if spec.HealthCheckNodePort != 0 && !hasHealthCheck(spec) {
		f.Child("healthCheckNodePort").Invalid(spec.HealthCheckNodePort, "needs `type` LoadBalancer and `externalTrafficPolicy` Local")
	}
	forbidUnlessLoadBalancer(f.Child("allocateLoadBalancerNodePorts"), spec.AllocateLoadBalancerNodePorts != nil, spec)
	forbidUnlessLoadBalancer(f.Child("loadBalancerClass"), spec.LoadBalancerClass != nil, spec)
	if spec.LoadBalancerClass != nil && isLoadBalancer(spec) {
		f.Child("loadBalancerClass").Is(*spec.LoadBalancerClass, validation.IsQualifiedName)
	}
	ranges := f.Child("LoadBalancerSourceRanges") // Kubernetes spells this path with a capital
	forbidUnlessLoadBalancer(ranges, len(spec.LoadBalancerSourceRanges) > 0, spec)
	for i, cidr := range spec.LoadBalancerSourceRanges {
		ranges.Index(i).CIDR(strings.TrimSpace(cidr))
	}
}

func forbidUnlessLoadBalancer(f check.Field, set bool, spec *corev1.ServiceSpec) {
	f.ForbiddenIf(set && !isLoadBalancer(spec), onlyLoadBalancers)
}

func validateServiceUpdate(svc, old *corev1.Service) field.ErrorList {
	const why = "may not change once set"
	f := check.Update(&svc.ObjectMeta, &old.ObjectMeta, validateService(svc)...).Child("spec")
	spec, was := &svc.Spec, &old.Spec
	if hasClusterIP(spec) && hasClusterIP(was) {
		if spec.ClusterIP != was.ClusterIP {
			f.Child("clusterIPs").Index(0).Invalid(spec.ClusterIPs, why)
		}
		if !isHeadless(spec) && !isHeadless(was) && len(was.IPFamilies) > 0 && slices.Index(spec.IPFamilies, was.IPFamilies[0]) != 0 {
			f.Child("ipFamilies").Index(0).Invalid(spec.IPFamilies, why)
		}
	}
	if isLoadBalancer(spec) && isLoadBalancer(was) {
		f.Child("loadBalancerClass").Immutable(spec.LoadBalancerClass, was.LoadBalancerClass)
	}
	if hasHealthCheck(spec) && hasHealthCheck(was) {
		f.Child("healthCheckNodePort").ForbiddenIf(spec.HealthCheckNodePort != was.HealthCheckNodePort, "field is immutable")
	}
	return f.Faults()
}

func validateServiceStatus(svc, old *corev1.Service) field.ErrorList {
	list := check.Update(&svc.ObjectMeta, &old.ObjectMeta).Child("status", "loadBalancer", "ingress")
	forbidUnlessLoadBalancer(list, len(svc.Status.LoadBalancer.Ingress) > 0, &svc.Spec)
	for i, ingress := range svc.Status.LoadBalancer.Ingress {
		f := list.Index(i)
		if ingress.IP != "" {
			f.Child("ip").IP(ingress.IP)
			check.NilOrOneOf(f.Child("ipMode"), ingress.IPMode, corev1.LoadBalancerIPModeProxy, corev1.LoadBalancerIPModeVIP)
		} else {
			f.Child("ipMode").ForbiddenIf(ingress.IPMode != nil, "may be set only together with `ip`")
		}
		f.Child("hostname").May(ingress.Hostname, validation.IsDNS1123Subdomain)
		if netutils.ParseIPSloppy(ingress.Hostname) != nil {
			f.Child("hostname").Invalid(ingress.Hostname, "must be a DNS name, not an IP address")
		}
	}
	return list.Faults()
}
