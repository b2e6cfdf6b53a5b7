package diagnosis

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// rules follows each rule of an Ingress or a route to its Services. Proxied says that Wake's own proxy serves them.
func (w *walk) rules(owner *view.Any, proxied bool) {
	defer func(was bool) { w.proxied = was }(w.proxied)
	w.proxied = proxied
	for _, rule := range routes.RulesOf(w.View, owner.Object) {
		f := stuck(*owner, report.StageBackend)
		f.Evidence, f.Next = owner.Marks.Spec, "correct the rule with "+kubectl("edit", owner.Facts)
		backends := slices.DeleteFunc(slices.Clone(rule.Backends), func(b routes.Backend) bool { return b.Weight == 0 })
		switch requests := describeRequests(rule); {
		case rule.Fault != nil && proxied:
			f.Cause = rule.Fault.Message
			w.part(requests, func() { w.add(f) })
		case slices.ContainsFunc(rule.Filters, func(f gatewayv1.HTTPRouteFilter) bool { return f.RequestRedirect != nil }):
			w.part(requests+" is redirected", func() {})
		case len(backends) == 0:
			f.Cause = "a rule has no back end with any weight"
			w.part(requests, func() { w.add(f) })
		default:
			for _, b := range backends {
				w.backend(f, requests, b)
			}
		}
	}
}

func describeRequests(rule routes.Rule) string {
	if len(rule.Matches) == 0 {
		return "what no rule matches"
	}
	var words []string
	for _, m := range rule.Matches {
		word := rule.Host + *m.Path.Value
		if m.Method != nil {
			word = string(*m.Method) + " " + word
		}
		for _, header := range m.Headers {
			word += " with the header " + string(header.Name)
		}
		for _, param := range m.QueryParams {
			word += " with the parameter " + string(param.Name)
		}
		words = append(words, word)
	}
	return few(words, " or ")
}

func (w *walk) backend(f report.Finding, requests string, b routes.Backend) {
	named := b.Service != event.Subject{}
	if named {
		requests += fmt.Sprintf(" goes to port %s of service/%s", &b.Port, b.Service.Name)
	}
	w.part(requests, func() {
		if b.Fault == nil && !w.admits(b.Service) {
			return
		}
		port, fault := b.Resolve(w.View)
		s, exists := view.Get(w.View, core.Services, b.Service.Namespace, b.Service.Name)
		// Another controller may well do what Wake's proxy does not.
		if fault == nil || !w.proxied && fault.Reason != string(gatewayv1.RouteReasonBackendNotFound) {
			if named {
				w.followPort(b.Service, port)
			}
			return
		}
		switch f.Cause = fault.Message; {
		case fault.Reason == string(gatewayv1.RouteReasonRefNotPermitted):
			f.Next = "create a ReferenceGrant in " + b.Service.Namespace + ", from HTTPRoutes of " + f.Subject.Namespace + " to Services"
		case b.Fault != nil:
		case !exists:
			f.Source, f.Next = b.Service, "create that Service, or "+f.Next
		case fault.Reason == string(gatewayv1.RouteReasonBackendNotFound):
			f.Source, f.Cause = b.Service, f.Cause+"; it has "+describeServicePorts(s.Object.Spec.Ports)
		}
		w.add(f)
	})
}

// followPort goes on to a Service, of which only one port matters, if that is known.
func (w *walk) followPort(s event.Subject, port *corev1.ServicePort) {
	defer func() { w.port = nil }()
	if w.port = port; port != nil && !w.followed[port] {
		w.followed[port] = true
		delete(w.seen, s)
	}
	w.follow(s)
}

func describeServicePorts(ports []corev1.ServicePort) string {
	if len(ports) == 0 {
		return "no port"
	}
	described := make([]corev1.ContainerPort, len(ports))
	for i, port := range ports {
		described[i] = corev1.ContainerPort{Name: port.Name, ContainerPort: port.Port, Protocol: port.Protocol}
	}
	return describePorts(described)
}
