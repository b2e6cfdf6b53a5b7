package node

import (
	"maps"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"wake/agent/host"
	"wake/agent/listeners"
	"wake/projections/view"
	"wake/schemas/core"
)

// networkFacts are the annotations from which the load balancer learns where this node can serve.
// An empty one is to be removed. One that cannot be found out now is absent, and so stays as it is.
func networkFacts(v *view.View, ip netip.Addr) map[string]string {
	facts := map[string]string{}
	if attachments, err := host.Attachments(); err == nil {
		subnets := sets.New[string]()
		for _, a := range attachments {
			if !a.Address.IsSingleIP() {
				subnets.Insert(a.Address.Masked().String())
			}
		}
		facts[core.SubnetsAnnotation] = strings.Join(sets.List(subnets), ",")
	}
	if busy, err := busyPorts(v, ip); err == nil {
		facts[core.BusyPortsAnnotation] = strings.Join(sets.List(busy), ",")
	}
	return facts
}

// busyPorts has only those that a Service wants, so that the machine's other programs come and go without an event.
func busyPorts(v *view.View, ip netip.Addr) (busy sets.Set[string], err error) {
	busy = sets.New[string]()
	var listening sets.Set[core.Port]
	for svc := range view.Indexed(v, core.Services, core.BalancedOnNodes) {
		if listening == nil {
			if listening, err = listeners.At(ip); err != nil {
				return nil, err
			}
		}
		for _, spec := range svc.Object.Spec.Ports {
			if port := core.PortOf(spec.Port, spec.Protocol); listening.Has(port) {
				busy.Insert(string(port))
			}
		}
	}
	return busy, nil
}

// wantsPorts reports whether a change is to a Service that wants some at the nodes' addresses, or did.
func wantsPorts(c view.Change) bool {
	before, after, _ := view.Objects(c, core.Services)
	wants := func(svc *corev1.Service) bool { return svc != nil && core.Balancing(svc) == core.BalancedOnNodes }
	return wants(before) || wants(after)
}

func annotate(node *corev1.Node, facts map[string]string) {
	node.Annotations = merged(node.Annotations, facts)
	maps.DeleteFunc(node.Annotations, func(key, value string) bool {
		_, ours := facts[key]
		return ours && value == ""
	})
}
