package edge

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/networking"
)

type ingress = view.Entry[*networkingv1.Ingress]

// Ingresses makes the reactor that gives Ingresses their addresses. Their status has no place for faults, so those are notes.
func Ingresses(inspect Inspect) loop.Reactor {
	return loop.Sensing(inspect, func(malformed Malformed) loop.Reactor {
		return loop.Reactor{Name: "ingress", Version: 1, Keys: ingressKeys, Decide: func(in loop.Input) (d loop.Decision) {
			switch entry, ok := view.Get(in.View, networking.Ingresses, in.Key.Namespace, in.Key.Name); {
			case !ok:
			case routes.ServesIngress(in.View, entry.Object):
				d.Changes = append(address(in.View, entry), faultsOf(in, entry, malformed)...)
			default:
				d.Changes = withdraw(in.View, entry)
			}
			return d
		}}
	})
}

func ingressKeys(v *view.View, c view.Change) []loop.Key {
	switch {
	case c.Kind == networking.Ingresses.Kind:
		return []loop.Key{c.Subject}
	case c.Kind == core.Services.Kind, c.Kind == core.Secrets.Kind:
		return naming(v, networking.Ingresses, c)
	case c.Kind == networking.IngressClasses.Kind, routes.MovesFronts(v, c):
		return keysOf(view.List(v, networking.Ingresses, ""))
	}
	return nil
}

func classOf(in ingress) event.Subject {
	return networking.IngressClasses.Subject("", networking.ClassOf(in.Object))
}

func address(v *view.View, in ingress) []loop.Change {
	fronts, _ := routes.Fronts(v, routes.IngressPorts(in.Object))
	next := in.Object.DeepCopy()
	next.Status.LoadBalancer.Ingress = nil
	for _, front := range fronts {
		next.Status.LoadBalancer.Ingress = append(next.Status.LoadBalancer.Ingress, networkingv1.IngressLoadBalancerIngress{IP: front.IP})
	}
	if equality.Semantic.DeepEqual(next.Status, in.Object.Status) {
		return nil
	}
	why := grounds{named: []event.Subject{classOf(in)}, kinds: []*kind.Kind{core.Nodes.Kind, networking.IngressClasses.Kind}}
	change := loop.UpdateStatus(networking.Ingresses, next).CausedBy(why.cause(v, in.Facts, in.Version))
	if len(fronts) == 0 {
		return []loop.Change{change.As(event.IngressUnserved).Because("no node is ready and has its ports")}
	}
	return []loop.Change{change.As(event.IngressAddressed).Because("it is served by %s", describe(fronts))}
}

func describe(fronts []routes.Front) string {
	if len(fronts) == 1 {
		return "node " + fronts[0].Node
	}
	return fmt.Sprintf("%s and %d more", describe(fronts[:1]), len(fronts)-1)
}

// withdraw takes the nodes' addresses from an Ingress that has lost its class since it got them.
// What has been written after that is another controller's, even if it is the same.
func withdraw(v *view.View, in ingress) []loop.Change {
	points := in.Object.Status.LoadBalancer.Ingress
	if len(points) == 0 {
		return nil
	}
	lost := in.Marks.Options
	if v.Lookup(classOf(in)) == nil {
		lost = max(lost, v.LastDeletion(classOf(in), in.Marks.Progress))
	}
	if lost <= in.Marks.Progress || !isNodeAddress(v, points[0].IP) {
		return nil
	}
	next := in.Object.DeepCopy()
	next.Status = networkingv1.IngressStatus{}
	return []loop.Change{loop.UpdateStatus(networking.Ingresses, next).As(event.IngressUnserved).CausedBy(lost).Because("its class is no longer one of Wake's")}
}

func isNodeAddress(v *view.View, ip string) bool {
	for node := range view.List(v, core.Nodes, "") {
		if slices.Contains(node.Object.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: ip}) {
			return true
		}
	}
	return false
}

// faultsOf notes the first fault of each sort.
func faultsOf(in loop.Input, entry ingress, malformed Malformed) (notes []loop.Change) {
	v, obj := in.View, entry.Object
	note := func(noteType, message string, named ...event.Subject) {
		if !entry.Repeats(noteType, message, in.Now) {
			notice := event.Notice{Warning: true, Reason: noteType, Message: message}
			notes = append(notes, loop.Note(entry.Kind, obj, notice).CausedBy(grounds{named: named}.cause(v, entry.Facts, entry.Version)))
		}
	}
	if _, blocked := routes.Fronts(v, routes.IngressPorts(obj)); len(blocked) > 0 {
		note(event.ProxyPortUnavailable, blocked[0].String(), blocked[0].Node.Subject)
	}
	if b, fault := firstUnresolved(v, routes.RulesOf(v, obj)); fault != nil {
		note(event.BackendUnusable, fault.Message, b.Service)
	}
	for _, secret := range networking.SecretsOf(obj) {
		if fault := malformed.fault(v, secret); fault != nil {
			note(event.CertificateUnusable, fault.Message, secret)
			break
		}
	}
	if ignored := slices.DeleteFunc(check.Keys(obj.Annotations), func(key string) bool { return !configuresAnother(key) }); len(ignored) > 0 {
		note(event.AnnotationsIgnored, "Wake's proxy does not act on "+strings.Join(ignored, ", "))
	}
	return notes
}

// configuresAnother reports whether an annotation is of the sort by which other Ingress controllers are configured.
func configuresAnother(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return strings.HasSuffix(domain, "ingress.kubernetes.io") || slices.Contains([]string{"nginx.org", "haproxy.org", "konghq.com"}, domain)
}

func firstUnresolved(v *view.View, rules []routes.Rule) (routes.Backend, *routes.Fault) {
	for _, rule := range rules {
		if rule.Fault != nil && !rule.Fault.Unsupported() {
			return routes.Backend{}, rule.Fault
		}
		for _, b := range rule.Backends {
			if _, fault := b.Resolve(v); fault != nil {
				return b, fault
			}
		}
	}
	return routes.Backend{}, nil
}
