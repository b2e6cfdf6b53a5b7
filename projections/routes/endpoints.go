package routes

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
)

// Resolve finds the port of the Service that a back end names, or says why it cannot be used.
func (b Backend) Resolve(v *view.View) (*corev1.ServicePort, *Fault) {
	if b.Fault != nil {
		return nil, b.Fault
	}
	service, ok := view.Get(v, core.Services, b.Service.Namespace, b.Service.Name)
	if !ok {
		return nil, fault(gatewayv1.RouteReasonBackendNotFound, "there is no Service %s in the namespace %s", b.Service.Name, b.Service.Namespace)
	}
	// It could name any host, and so lead from outside to whatever the nodes can reach.
	if service.Object.Spec.Type == corev1.ServiceTypeExternalName {
		return nil, fault(gatewayv1.RouteReasonInvalidKind, "the Service %s is an ExternalName, and Wake sends only to endpoints", b.Service.Name)
	}
	ports := service.Object.Spec.Ports
	i := slices.IndexFunc(ports, func(p corev1.ServicePort) bool {
		return p.Protocol == corev1.ProtocolTCP && (b.Port == intstr.FromInt32(p.Port) || b.Port == intstr.FromString(p.Name))
	})
	if i < 0 {
		return nil, fault(gatewayv1.RouteReasonBackendNotFound, "the Service %s has no TCP port %s", b.Service.Name, &b.Port)
	}
	if protocol := ptr.Deref(ports[i].AppProtocol, ""); protocol == "https" || protocol == "kubernetes.io/wss" {
		return nil, fault(gatewayv1.RouteReasonUnsupportedProtocol, "port %s of the Service %s speaks %s, and Wake uses no TLS to back ends", &b.Port, b.Service.Name, protocol)
	}
	return &ports[i], nil
}

// SpeaksH2C reports whether a Service's port asks for HTTP/2 without TLS.
func SpeaksH2C(port *corev1.ServicePort) bool {
	return slices.Contains([]string{"kubernetes.io/h2c", "h2c", "grpc"}, ptr.Deref(port.AppProtocol, ""))
}

// Endpoints lists, in order, the ready addresses behind the port that Resolve gave or, if there is none,
// those that are terminating but still serve.
func (b Backend) Endpoints(v *view.View, port *corev1.ServicePort) []netip.AddrPort {
	var ready, draining []netip.AddrPort
	selector := labels.SelectorFromValidatedSet(labels.Set{discoveryv1.LabelServiceName: b.Service.Name})
	for slice := range view.Select(v, discovery.EndpointSlices, b.Service.Namespace, selector) {
		i := slices.IndexFunc(slice.Object.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == port.Name && p.Port != nil })
		if i < 0 || slice.Object.AddressType != discoveryv1.AddressTypeIPv4 {
			continue
		}
		for _, e := range slice.Object.Endpoints {
			ip, err := netip.ParseAddr(e.Addresses[0])
			switch address := netip.AddrPortFrom(ip, uint16(*slice.Object.Ports[i].Port)); {
			case err != nil:
			case ptr.Deref(e.Conditions.Ready, true):
				ready = append(ready, address)
			case ptr.Deref(e.Conditions.Serving, true) && ptr.Deref(e.Conditions.Terminating, false):
				draining = append(draining, address)
			}
		}
	}
	if len(ready) == 0 {
		ready = draining
	}
	slices.SortFunc(ready, netip.AddrPort.Compare)
	return slices.Compact(ready)
}
