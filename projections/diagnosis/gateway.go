package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/gatewayapi"
	"wake/schemas/report"
)

type (
	gateway   = view.Entry[*gatewayv1.Gateway]
	httpRoute = view.Entry[*gatewayv1.HTTPRoute]
)

// gateway goes from a Gateway's listeners down through each route that names it.
func (w *walk) gateway(entry gateway) {
	w.throughGateway(entry, func(g *routes.Gateway) {
		if g != nil {
			w.listeners(g, g.Listeners)
		}
		named := slices.Collect(view.Indexed(w.View, gatewayapi.HTTPRoutes, core.Uses(entry.Subject)))
		if len(named) == 0 && g != nil {
			f := stuck(entry, report.StageBackend)
			f.Severity, f.Cause, f.Next = report.SeverityWarning, "no HTTPRoute names it, so every request gets a 404", "name it in a route's parentRefs"
			w.add(f)
		}
		for _, route := range named {
			if w.admits(route.Subject) {
				w.hop(route.Subject, describeRouteHosts(route), func() {
					if g == nil || len(w.attach(g, route)) > 0 {
						w.rules(untyped(route), g != nil)
					}
				})
			}
		}
	})
}

// httpRoute goes through each of a route's Gateways, and then down its rules.
func (w *walk) httpRoute(route httpRoute) {
	proxied := false
	for _, parent := range gatewayapi.ParentsOf(route.Object) {
		f := stuck(route, report.StageNotAccepted)
		f.Source, f.Cause = parent, fmt.Sprintf("there is no Gateway %s in the namespace %s", parent.Name, parent.Namespace)
		f.Next = "create that Gateway, or correct parentRefs with " + kubectl("edit", route.Facts)
		switch entry, exists := view.Get(w.View, gatewayapi.Gateways, parent.Namespace, parent.Name); {
		case !w.readable(parent): // the route's own status tells as much as its owner may know
			w.hop(parent, "", func() { w.admits(parent); w.refusedByStatus(route, parent) })
			proxied = proxied || w.served(parent) != nil
		case !exists:
			w.hop(parent, "", func() { w.add(f) })
		default:
			w.throughGateway(entry, func(g *routes.Gateway) {
				if g == nil {
					w.refusedByStatus(route, parent)
					return
				}
				proxied = true
				w.listeners(g, w.attach(g, route))
			})
		}
	}
	w.hop(route.Subject, describeRouteHosts(route), func() {
		if len(route.Object.Spec.ParentRefs) == 0 {
			f := stuck(route, report.StageNotAccepted)
			f.Cause, f.Next = "it names no Gateway", "add one to parentRefs with "+kubectl("edit", route.Facts)
			w.add(f)
		}
		w.rules(untyped(route), proxied)
	})
}

func describeRouteHosts(route httpRoute) string {
	var hosts []string
	for _, host := range route.Object.Spec.Hostnames {
		hosts = append(hosts, string(host))
	}
	return "for " + describeHosts(hosts)
}

// served reads a Gateway, or gives nil unless Wake's proxy is to serve it.
func (w *walk) served(s event.Subject) *routes.Gateway {
	if !w.Features.Has(feature.Gateway) {
		return nil
	}
	return routes.GatewayAt(w.View, s)
}

// throughGateway takes the hop of a Gateway, and goes on from there with what served gives.
func (w *walk) throughGateway(entry gateway, onward func(*routes.Gateway)) {
	var addresses []string
	for _, address := range entry.Object.Status.Addresses {
		addresses = append(addresses, address.Value)
	}
	w.hop(entry.Subject, at(addresses), func() {
		g := w.served(entry.Subject)
		if g == nil {
			w.gatewayClass(entry)
		} else {
			w.gatewayPorts(g)
		}
		onward(g)
	})
}

// gatewayClass says why Wake does not serve a Gateway. One that is programmed is taken to be served by another.
func (w *walk) gatewayClass(g gateway) {
	className := string(g.Object.Spec.GatewayClassName)
	f := stuck(g, report.StageClass)
	f.Evidence = g.Marks.Spec
	f.Next = fmt.Sprintf("for Wake's own proxy, set spec.gatewayClassName to %s with %s", gatewayapi.OwnClass, kubectl("edit", g.Facts))
	switch class, exists := view.Get(w.View, gatewayapi.GatewayClasses, "", className); {
	case exists && class.Object.Spec.ControllerName != gatewayapi.Controller:
		f.Cause, f.Next = fmt.Sprintf("its class %s is another controller's, so Wake leaves it alone", className), "see that this controller runs; "+f.Next
		if meta.IsStatusConditionTrue(g.Object.Status.Conditions, string(gatewayv1.GatewayConditionProgrammed)) {
			f.Severity = report.SeverityHint
		}
	case !w.Features.Has(feature.Gateway):
		f.Cause, f.Next = "Wake's proxy does not serve it, since the servers run with --disable gateway", "drop that flag, or name the class of a controller that runs"
	default:
		f.Cause, f.Source = "there is no GatewayClass "+className, gatewayapi.GatewayClasses.Subject("", className)
	}
	w.add(f)
}

// gatewayPorts reports what keeps a Gateway as a whole from taking requests.
func (w *walk) gatewayPorts(g *routes.Gateway) {
	f := stuck(g.Entry, report.StageListener)
	f.Next = "correct it with " + kubectl("edit", g.Facts)
	switch refused := routes.PortsIn(w.View, w.Features).Refused[g.Subject]; {
	case g.Fault != nil:
		f.Stage, f.Cause = report.StageNotAccepted, g.Fault.Message
	case refused != nil:
		f.Cause, f.Next = refused.Message, "give the listener another port or hostname with "+kubectl("edit", g.Facts)
	case g.HasOwnAddress() && len(g.Service.Status.LoadBalancer.Ingress) == 0:
		f.Cause = "its Service has no address"
		f.Next = fmt.Sprintf("ask `wake why service/%s -n %s`", g.Service.Name, g.Service.Namespace)
	default:
		if !g.HasOwnAddress() {
			w.fronts(untyped(g.Entry), g.Ports())
		}
		return
	}
	w.add(f)
}

func (w *walk) listeners(g *routes.Gateway, listeners []routes.Listener) {
	for _, l := range listeners {
		var hosts []string
		if l.Host != "" {
			hosts = []string{l.Host}
		}
		w.part(fmt.Sprintf("the listener %s takes %s on port %d for %s", l.Name, l.Protocol, l.Port, describeHosts(hosts)), func() {
			f := stuck(g.Entry, report.StageListener)
			f.Evidence, f.Next = g.Marks.Spec, "correct the listener with "+kubectl("edit", g.Facts)
			if fault := cmp.Or(l.Unaccepted, l.Conflict, l.BadSecret, l.BadKind); fault != nil {
				f.Cause = fmt.Sprintf("the listener %s: %s", l.Name, fault.Message)
				if fault.Reason == string(gatewayv1.ListenerReasonRefNotPermitted) {
					f.Next = "create that ReferenceGrant, from Gateways of " + g.Subject.Namespace + " to Secrets"
				}
				w.harmless(fault == l.BadKind && l.TakesRoutes, func() { w.add(f) })
			}
			if len(l.Secrets) > 1 { // each may be for some of the hosts
				hosts = nil
			}
			for _, secret := range l.Secrets {
				w.certificate(untyped(g.Entry), secret, hosts)
			}
		})
	}
}

// attach gives the listeners of a Gateway that take a route, and reports each of its references that leads to none.
func (w *walk) attach(g *routes.Gateway, route httpRoute) (listeners []routes.Listener) {
	for _, ref := range route.Object.Spec.ParentRefs {
		if parent, ok := gatewayapi.ParentOf(route.Object, ref); !ok || parent != g.Subject {
			continue
		}
		found, fault := g.Attach(w.View, route.Object, ref)
		if listeners = append(listeners, found...); fault != nil {
			w.add(notAccepted(route, fault))
		}
	}
	return listeners
}

// refusedByStatus passes on what a Gateway's controller has written of a route.
func (w *walk) refusedByStatus(route httpRoute, gateway event.Subject) {
	for _, status := range route.Object.Status.Parents {
		parent, _ := gatewayapi.ParentOf(route.Object, status.ParentRef)
		c := meta.FindStatusCondition(status.Conditions, string(gatewayv1.RouteConditionAccepted))
		if parent == gateway && c != nil && c.Status == metav1.ConditionFalse {
			w.add(notAccepted(route, &routes.Fault{Reason: c.Reason, Message: c.Message}))
		}
	}
}

func notAccepted(route httpRoute, fault *routes.Fault) report.Finding {
	f := stuck(route, report.StageNotAccepted)
	f.Evidence, f.Cause = route.Marks.Spec, name(route.Facts)+" is not accepted: "+fault.Message
	switch gatewayv1.RouteConditionReason(fault.Reason) {
	case gatewayv1.RouteReasonNotAllowedByListeners:
		f.Next = "widen allowedRoutes on the Gateway's listener"
	case gatewayv1.RouteReasonNoMatchingListenerHostname:
		f.Next = "correct its hostnames with " + kubectl("edit", route.Facts)
	default:
		f.Next = "correct its parentRefs with " + kubectl("edit", route.Facts)
	}
	return f
}
