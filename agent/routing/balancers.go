package routing

import (
	"log/slog"
	"net/netip"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/agent/listeners"
	"wake/schemas/core"
)

// machine is what decides, besides a Service's status, which of its balancer's addresses this node takes.
type machine struct {
	ip netip.Addr
	// listensOn reports whether a program here has a port at that address.
	listensOn func(core.Port) bool
}

// inspect gives the machine as it is when it is first asked. If its sockets cannot be listed, all ports count as theirs.
func inspect(ip netip.Addr) machine {
	listening := sync.OnceValue(func() func(core.Port) bool {
		ports, err := listeners.At(ip)
		if err != nil {
			slog.Warn("no LoadBalancer is served at this node's address", "error", err)
		}
		return func(port core.Port) bool { return err != nil || ports.Has(port) }
	})
	return machine{ip, func(port core.Port) bool { return listening()(port) }}
}

// balancerIPs lists the addresses in a Service's status that this node leads to one of its ports.
//
// Of the nodes' addresses each takes only its own, since only it knows whether a program has the port. It does not wait for
// the status to say so: a Service on port 22 must not cut anyone off from sshd, even for a moment.
func (m machine) balancerIPs(svc *corev1.Service, spec corev1.ServicePort) (ips []netip.Addr) {
	for _, ingress := range svc.Status.LoadBalancer.Ingress {
		if svc.Spec.Type == corev1.ServiceTypeLoadBalancer && ptr.Deref(ingress.IPMode, "") != corev1.LoadBalancerIPModeProxy && core.ServesPort(ingress, spec) {
			ips = append(ips, addresses(ingress.IP)...)
		}
	}
	if core.Balancing(svc) != core.BalancedOnNodes {
		return ips
	}
	return slices.DeleteFunc(ips, func(ip netip.Addr) bool { return ip != m.ip || m.listensOn(core.PortOf(spec.Port, spec.Protocol)) })
}
