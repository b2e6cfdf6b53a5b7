package routes

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/feature"
)

// Ports is what the proxy serves on the nodes' own addresses, besides the node ports of the Gateways' Services.
//
// Ingresses have ports 80 and 443. A Gateway with no address of its own shares the nodes', provided that each of its
// listeners can be told from those that are there already: the oldest is first.
type Ports struct {
	// Held is by the number of the TCP port.
	Held map[int32]*Port
	// Refused says why a Gateway that would share the nodes' addresses does not.
	Refused map[event.Subject]*Fault
}

// Port is one that the proxy holds.
type Port struct {
	// Holder is the oldest Ingress or Gateway that needs it.
	Holder event.Subject
	Secure bool
	// Ingresses says whether those are served on it.
	Ingresses bool
	// Gateways are those that have listeners on it, by the listeners' hosts.
	Gateways map[string]*Gateway
}

// PortsIn works out the ports. Its cost grows with the number of Ingresses and Gateways.
func PortsIn(v *view.View, features feature.Set) Ports {
	p := Ports{Held: map[int32]*Port{}, Refused: map[event.Subject]*Fault{}}
	if features.Has(feature.Ingress) {
		for _, in := range Ingresses(v) {
			for _, number := range IngressPorts(in.Object) {
				p.hold(number, in.Subject, number == HTTPSPort).Ingresses = true
			}
		}
	}
	if features.Has(feature.Gateway) {
		for _, g := range Gateways(v) {
			if g.Fault == nil && g.Service != nil && !g.HasOwnAddress() {
				p.share(v, g)
			}
		}
	}
	return p
}

// HasOwnAddress reports whether a Gateway's Service is to get an address from a pool.
func (g *Gateway) HasOwnAddress() bool {
	return g.Service != nil && g.Service.Spec.Type == corev1.ServiceTypeLoadBalancer
}

// Numbers lists the ports that are held, in order.
func (p Ports) Numbers() []int32 { return slices.Sorted(maps.Keys(p.Held)) }

func (p Ports) hold(number int32, holder event.Subject, secure bool) *Port {
	if p.Held[number] == nil {
		p.Held[number] = &Port{Holder: holder, Secure: secure, Gateways: map[string]*Gateway{}}
	}
	return p.Held[number]
}

func (p Ports) share(v *view.View, g *Gateway) {
	valid := slices.DeleteFunc(slices.Clone(g.Listeners), func(l Listener) bool { return !l.Valid() })
	for _, l := range valid {
		if obstacle := p.obstacle(v, l); obstacle != nil {
			p.Refused[g.Subject] = obstacle
			return
		}
	}
	for _, l := range valid {
		p.hold(l.Port, g.Subject, l.Secure()).Gateways[l.Host] = g
	}
}

func (p Ports) obstacle(v *view.View, l Listener) *Fault {
	const reason = gatewayv1.ListenerReasonPortUnavailable
	switch port, service := p.Held[l.Port], v.Holder(core.NodePortClaim(l.Port)); {
	case service != nil:
		return fault(reason, "port %d is a node port of %s", l.Port, service.Subject)
	case port == nil:
	case port.Secure != l.Secure():
		return fault(reason, "%s has port %d with another protocol", port.Holder, l.Port)
	case port.Gateways[l.Host] != nil:
		return fault(reason, "%s has port %d for %s", port.Gateways[l.Host].Subject, l.Port, cmp.Or(l.Host, "any host"))
	}
	return nil
}
