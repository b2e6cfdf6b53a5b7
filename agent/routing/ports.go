package routing

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
)

// otherProxyLabel marks a Service that some other program routes.
const otherProxyLabel = "service.kubernetes.io/service-proxy-name"

// port is one port of a Service. Every field that reaches a rule was parsed, but for name, which is only
// hashed or made a comment.
type port struct {
	name             string
	protocol         string // tcp, udp or sctp
	number, nodePort uint16
	clusterIP        netip.Addr
	externalIPs      []netip.Addr
	balancerIPs      []netip.Addr
	// restricted says that only sources may use balancerIPs.
	restricted bool
	sources    []netip.Prefix

	internalLocal, externalLocal bool
	healthPort                   uint16 // 0 for none
	affinitySeconds              int32  // 0 for none
	endpoints                    []endpoint
}

type endpoint struct {
	address netip.AddrPort
	node    string
	// draining is an endpoint that is terminating but still serves. It is used only where none is ready.
	draining bool
}

// portsOf reads the ports of a Service, if it exists and has an address to route.
func portsOf(v *view.View, name types.NamespacedName, m machine) []port {
	entry, found := view.Get(v, core.Services, name.Namespace, name.Name)
	if !found {
		return nil
	}
	svc := entry.Object
	clusterIP := addresses(svc.Spec.ClusterIP)
	if _, elsewhere := svc.Labels[otherProxyLabel]; elsewhere || len(clusterIP) == 0 {
		return nil
	}
	var owned []*discoveryv1.EndpointSlice
	selector := labels.SelectorFromValidatedSet(labels.Set{discoveryv1.LabelServiceName: svc.Name})
	for slice := range view.Select(v, discovery.EndpointSlices, svc.Namespace, selector) {
		owned = append(owned, slice.Object)
	}
	var ports []port
	for _, spec := range svc.Spec.Ports {
		p := serviceWide(svc, clusterIP[0])
		p.name = strings.TrimSuffix(name.String()+":"+spec.Name, ":")
		p.protocol, p.number, p.nodePort = protocolName(spec.Protocol), uint16(spec.Port), uint16(spec.NodePort)
		p.balancerIPs, p.endpoints = m.balancerIPs(svc, spec), endpointsOf(owned, spec)
		ports = append(ports, p)
	}
	return ports
}

// serviceWide is what all of a Service's ports have in common.
func serviceWide(svc *corev1.Service, clusterIP netip.Addr) port {
	p := port{
		clusterIP:     clusterIP,
		healthPort:    uint16(svc.Spec.HealthCheckNodePort),
		externalIPs:   addresses(svc.Spec.ExternalIPs...),
		restricted:    len(svc.Spec.LoadBalancerSourceRanges) > 0,
		internalLocal: ptr.Deref(svc.Spec.InternalTrafficPolicy, "") == corev1.ServiceInternalTrafficPolicyLocal,
		externalLocal: svc.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal,
	}
	for _, text := range svc.Spec.LoadBalancerSourceRanges {
		if source, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil && source.Addr().Is4() {
			p.sources = append(p.sources, source.Masked())
		}
	}
	if svc.Spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		p.affinitySeconds = corev1.DefaultClientIPServiceAffinitySeconds
		if config := svc.Spec.SessionAffinityConfig; config != nil && config.ClientIP != nil {
			p.affinitySeconds = ptr.Deref(config.ClientIP.TimeoutSeconds, p.affinitySeconds)
		}
	}
	return p
}

// endpointsOf lists, in order and once each, the endpoints that may get a port's traffic.
func endpointsOf(owned []*discoveryv1.EndpointSlice, spec corev1.ServicePort) []endpoint {
	var all []endpoint
	for _, slice := range owned {
		target := targetPort(slice, spec)
		for _, e := range slice.Endpoints {
			ready := ptr.Deref(e.Conditions.Ready, true)
			draining := ptr.Deref(e.Conditions.Serving, true) && ptr.Deref(e.Conditions.Terminating, false)
			if ips := addresses(e.Addresses...); target != 0 && len(ips) > 0 && (ready || draining) {
				all = append(all, endpoint{netip.AddrPortFrom(ips[0], target), ptr.Deref(e.NodeName, ""), !ready})
			}
		}
	}
	// An endpoint that is moving between slices is in both for a while, and then the ready one counts.
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(all, func(a, b endpoint) int {
		return cmp.Or(a.address.Compare(b.address), rank[a.draining]-rank[b.draining])
	})
	return slices.CompactFunc(all, func(a, b endpoint) bool { return a.address == b.address })
}

func targetPort(slice *discoveryv1.EndpointSlice, spec corev1.ServicePort) uint16 {
	for _, p := range slice.Ports {
		if ptr.Deref(p.Name, "") == spec.Name && protocolName(ptr.Deref(p.Protocol, "")) == protocolName(spec.Protocol) {
			return uint16(ptr.Deref(p.Port, 0))
		}
	}
	return 0
}

// usable is the endpoints that are ready or, if there are none, those that are draining.
func usable(endpoints []endpoint) []endpoint {
	if ready := slices.DeleteFunc(slices.Clone(endpoints), func(e endpoint) bool { return e.draining }); len(ready) > 0 {
		return ready
	}
	return endpoints
}

func onNode(endpoints []endpoint, node string) []endpoint {
	return slices.DeleteFunc(slices.Clone(endpoints), func(e endpoint) bool { return e.node != node })
}

func protocolName(protocol corev1.Protocol) string {
	if protocol == corev1.ProtocolUDP || protocol == corev1.ProtocolSCTP {
		return strings.ToLower(string(protocol))
	}
	return "tcp"
}

// addresses keeps the texts that are IPv4 addresses.
func addresses(texts ...string) []netip.Addr {
	var all []netip.Addr
	for _, text := range texts {
		if ip, err := netip.ParseAddr(text); err == nil && ip.Is4() {
			all = append(all, ip)
		}
	}
	return all
}
