package loadbalancer

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/feature"
)

// holder is what has a port at a node's address. The zero holder is nothing.
type holder struct {
	what  string
	since event.Seq
}

func (h holder) exists() bool { return h != holder{} }

// holders gives the way to find, for each node, what keeps a Service from one of its ports.
//
// Between LoadBalancers the first keeps the port. All else wins even if it comes later: a Service's rules would take its
// traffic, and it has no way to say so.
func (c Config) holders(v *view.View, svc service, spec corev1.ServicePort, proxied map[core.Port]holder) func(candidate) holder {
	port := core.PortOf(spec.Port, spec.Protocol)
	everywhere := cmp.Or(
		holder{what: c.Reserved[port]},
		proxied[port],
		claimant(v, svc, core.NodePortClaim(spec.Port), "a node port of "),
		claimant(v, svc, core.BalancerPortClaim(port), ""),
	)
	pods := routes.HostPortHolders(v, port)
	return func(node candidate) holder {
		var hostPort, program holder
		if pod, ok := pods[node.name()]; ok {
			hostPort = holder{"a host port of " + pod.Subject.String(), pod.Marks.Spec}
		}
		if core.NodeListensOn(node.Object, port) {
			program = holder{"a program on node " + node.name(), node.Version}
		}
		return cmp.Or(everywhere, hostPort, externalHolder(v, svc, node.ip, spec), program)
	}
}

func (c Config) proxyHolders(v *view.View) map[core.Port]holder {
	var off []string
	if c.NoIngress {
		off = append(off, string(feature.Ingress))
	}
	if c.NoGateway {
		off = append(off, string(feature.Gateway))
	}
	features, _ := feature.Without(off...) // which are features
	holders := map[core.Port]holder{}
	for number, held := range routes.PortsIn(v, features).Held {
		holders[core.PortOf(number, corev1.ProtocolTCP)] = holder{"Wake's proxy, for " + held.Holder.String(), v.Lookup(held.Holder).Marks.Spec}
	}
	return holders
}

func claimant(v *view.View, svc service, claim, prefix string) holder {
	if other := v.Holder(claim); other != nil && other.Subject != svc.Subject {
		return holder{prefix + other.Subject.String(), other.Marks.Spec}
	}
	return holder{}
}

// externalHolder finds another Service that has the port, and the address among its externalIPs.
func externalHolder(v *view.View, svc service, ip netip.Addr, spec corev1.ServicePort) holder {
	same := func(p corev1.ServicePort) bool { return p.Port == spec.Port && p.Protocol == spec.Protocol }
	for other := range view.Indexed(v, core.Services, core.NamesAddress(ip.String())) {
		if its := &other.Object.Spec; other.Subject != svc.Subject && slices.Contains(its.ExternalIPs, ip.String()) && slices.ContainsFunc(its.Ports, same) {
			return holder{"an external IP of " + other.Subject.String(), other.Marks.Spec}
		}
	}
	return holder{}
}
