package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"wake/schemas/kind"
	"wake/schemas/table"
)

// Services is the Service kind.
var Services = kind.Define[corev1.ServiceList](kind.Definition[*corev1.Service]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Service"), Plural: "services", Namespaced: true,
		ShortNames: []string{"svc"}, Categories: []string{"all"},
	},
	Traits: kind.Traits{CreateOnUpdate: true},
	Rules: kind.Rules[*corev1.Service]{
		Default:        defaultService,
		PrepareCreate:  prepareService,
		PrepareUpdate:  prepareServiceUpdate,
		PrepareStatus:  func(svc, old *corev1.Service) { svc.Spec = old.Spec },
		Validate:       validateService,
		ValidateUpdate: validateServiceUpdate,
		ValidateStatus: validateServiceStatus,
		Warn:           warnService,
		Fields: func(svc *corev1.Service) fields.Set {
			return fields.Set{"spec.clusterIP": svc.Spec.ClusterIP, "spec.type": string(svc.Spec.Type)}
		},
		Cells:   serviceCells,
		Claims:  serviceClaims,
		Indexes: func(svc *corev1.Service) []string { return append(serviceIndexes(svc), selectorIndexes(svc)...) },
		Facets:  func(svc *corev1.Service) kind.Facets { return kind.Facets{Spec: &svc.Spec} },
	},
	Columns: []table.Column{
		table.Name,
		table.Text("Type", "How the Service is exposed."),
		table.Text("Cluster-IP", "Its address inside the cluster."),
		table.Text("External-IP", "Its addresses outside the cluster."),
		table.Text("Port(s)", "Its ports, each with its node port and protocol."),
		table.Age,
		table.Wide(table.Text("Selector", "The labels of the pods behind it.")),
	},
})

func hasClusterIP(spec *corev1.ServiceSpec) bool { return spec.Type != corev1.ServiceTypeExternalName }

func isLoadBalancer(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeLoadBalancer
}

func mayHaveNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || isLoadBalancer(spec)
}

func getsNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || isLoadBalancer(spec) && ptr.Deref(spec.AllocateLoadBalancerNodePorts, true)
}

func hasHealthCheck(spec *corev1.ServiceSpec) bool {
	return isLoadBalancer(spec) && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func reachableFromOutside(spec *corev1.ServiceSpec) bool {
	return mayHaveNodePorts(spec) || spec.Type == corev1.ServiceTypeClusterIP && len(spec.ExternalIPs) > 0
}

func defaultService(svc *corev1.Service) {
	spec := &svc.Spec
	spec.Type = cmp.Or(spec.Type, corev1.ServiceTypeClusterIP)
	defaultSessionAffinity(spec)
	for i := range spec.Ports {
		port := &spec.Ports[i]
		port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort == intstr.FromInt32(0) || port.TargetPort == intstr.FromString("") {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	if reachableFromOutside(spec) {
		spec.ExternalTrafficPolicy = cmp.Or(spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	spec.InternalTrafficPolicy = cmp.Or(spec.InternalTrafficPolicy, ptr.To(corev1.ServiceInternalTrafficPolicyCluster))
	if !hasClusterIP(spec) {
		spec.InternalTrafficPolicy = nil
	}
	if !isLoadBalancer(spec) {
		return
	}
	spec.AllocateLoadBalancerNodePorts = cmp.Or(spec.AllocateLoadBalancerNodePorts, ptr.To(true))
	for i := range svc.Status.LoadBalancer.Ingress {
		if ingress := &svc.Status.LoadBalancer.Ingress[i]; ingress.IP != "" && ingress.IPMode == nil {
			ingress.IPMode = ptr.To(corev1.LoadBalancerIPModeVIP)
		}
	}
}

func defaultSessionAffinity(spec *corev1.ServiceSpec) {
	spec.SessionAffinity = cmp.Or(spec.SessionAffinity, corev1.ServiceAffinityNone)
	switch spec.SessionAffinity {
	case corev1.ServiceAffinityNone:
		spec.SessionAffinityConfig = nil
	case corev1.ServiceAffinityClientIP:
		if affinitySeconds(spec) == nil {
			spec.SessionAffinityConfig = &corev1.SessionAffinityConfig{
				ClientIP: &corev1.ClientIPConfig{TimeoutSeconds: ptr.To(corev1.DefaultClientIPServiceAffinitySeconds)},
			}
		}
	}
}

func affinitySeconds(spec *corev1.ServiceSpec) *int32 {
	if config := spec.SessionAffinityConfig; config != nil && config.ClientIP != nil {
		return config.ClientIP.TimeoutSeconds
	}
	return nil
}

func prepareService(svc *corev1.Service) {
	svc.Status = corev1.ServiceStatus{}
	if svc.Spec.ClusterIP != "" && len(svc.Spec.ClusterIPs) == 0 {
		svc.Spec.ClusterIPs = []string{svc.Spec.ClusterIP}
	}
}

func serviceClaims(svc *corev1.Service) []string {
	var claims []string
	if ip := svc.Spec.ClusterIP; ip != "" && ip != corev1.ClusterIPNone {
		claims = append(claims, ClusterIPClaim(ip))
	}
	for _, port := range append(nodePorts(&svc.Spec), svc.Spec.HealthCheckNodePort) {
		if claim := NodePortClaim(port); port != 0 && !slices.Contains(claims, claim) {
			claims = append(claims, claim)
		}
	}
	return append(claims, balancerClaims(svc)...)
}

func nodePorts(spec *corev1.ServiceSpec) []int32 {
	var ports []int32
	for _, port := range spec.Ports {
		if port.NodePort != 0 {
			ports = append(ports, port.NodePort)
		}
	}
	return ports
}

func serviceCells(svc *corev1.Service, now time.Time) []any {
	ports := make([]string, len(svc.Spec.Ports))
	for i, port := range svc.Spec.Ports {
		ports[i] = fmt.Sprintf("%d/%s", port.Port, port.Protocol)
		if port.NodePort > 0 {
			ports[i] = fmt.Sprintf("%d:%d/%s", port.Port, port.NodePort, port.Protocol)
		}
	}
	return []any{
		svc.Name, string(svc.Spec.Type), cmp.Or(svc.Spec.ClusterIP, table.None), externalAddresses(svc), table.List(ports),
		table.AgeOf(svc, now), labels.FormatLabels(svc.Spec.Selector),
	}
}

func externalAddresses(svc *corev1.Service) string {
	if !hasClusterIP(&svc.Spec) {
		return svc.Spec.ExternalName
	}
	var addresses []string
	for _, ingress := range svc.Status.LoadBalancer.Ingress {
		if address := cmp.Or(ingress.IP, ingress.Hostname); address != "" {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	addresses = append(slices.Compact(addresses), svc.Spec.ExternalIPs...)
	if len(addresses) == 0 && isLoadBalancer(&svc.Spec) {
		return "<pending>"
	}
	return table.List(addresses)
}
