package routes

import (
	"cmp"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/gatewayapi"
)

// Unserved gives the first rule's fault if no rule of a route can be served, in which case the route is not accepted.
// A reference that leads nowhere is no ground for that.
func Unserved(rules []Rule) *Fault {
	if len(rules) == 0 || slices.ContainsFunc(rules, func(r Rule) bool { return !r.Fault.Unsupported() }) {
		return nil
	}
	return rules[0].Fault
}

// Unsupported reports whether there is a fault, and it is about something that Wake does not do.
func (f *Fault) Unsupported() bool {
	return f != nil && f.Reason == string(gatewayv1.RouteReasonUnsupportedValue)
}

func unsupported(format string, args ...any) *Fault {
	return fault(gatewayv1.RouteReasonUnsupportedValue, format, args...)
}

func routeRules(v *view.View, route *gatewayv1.HTTPRoute) (rules []Rule) {
	for i, spec := range route.Spec.Rules {
		rule := Rule{Filters: spec.Filters, Timeouts: ptr.Deref(spec.Timeouts, gatewayv1.HTTPRouteTimeouts{}), Fault: filtersFault(spec.Filters)}
		if spec.Retry != nil || spec.SessionPersistence != nil {
			rule.Fault = unsupported("Wake has neither retry nor sessionPersistence")
		}
		for _, ref := range spec.BackendRefs {
			rule.Backends, rule.Fault = append(rule.Backends, routeBackend(v, route, ref)), cmp.Or(rule.Fault, filtersFault(ref.Filters))
		}
		if len(spec.Matches) == 0 {
			spec.Matches = make([]gatewayv1.HTTPRouteMatch, 1)
		}
		for _, match := range spec.Matches {
			path := ptr.Deref(match.Path, gatewayv1.HTTPPathMatch{})
			match.Path = &gatewayv1.HTTPPathMatch{Type: cmp.Or(path.Type, new(gatewayv1.PathMatchPathPrefix)), Value: cmp.Or(path.Value, new("/"))}
			rule.Matches, rule.Fault = append(rule.Matches, match), cmp.Or(rule.Fault, matchFault(match))
		}
		if rule.Fault != nil {
			rule.Fault = fault(rule.Fault.Reason, "spec.rules[%d]: %s", i, rule.Fault.Message)
		}
		rules = append(rules, rule)
	}
	return rules
}

func filtersFault(filters []gatewayv1.HTTPRouteFilter) *Fault {
	for _, f := range filters {
		switch f.Type {
		case gatewayv1.HTTPRouteFilterRequestHeaderModifier, gatewayv1.HTTPRouteFilterResponseHeaderModifier,
			gatewayv1.HTTPRouteFilterRequestRedirect, gatewayv1.HTTPRouteFilterURLRewrite:
		case gatewayv1.HTTPRouteFilterExtensionRef:
			return fault(gatewayv1.RouteReasonInvalidKind, "Wake has no extension filters")
		default:
			return unsupported("Wake has no %s filter", f.Type)
		}
	}
	return nil
}

func matchFault(match gatewayv1.HTTPRouteMatch) *Fault {
	var patterns []string
	if *match.Path.Type == gatewayv1.PathMatchRegularExpression {
		patterns = append(patterns, *match.Path.Value)
	}
	for _, header := range match.Headers {
		if ptr.Deref(header.Type, "") == gatewayv1.HeaderMatchRegularExpression {
			patterns = append(patterns, header.Value)
		}
	}
	for _, param := range match.QueryParams {
		if ptr.Deref(param.Type, "") == gatewayv1.QueryParamMatchRegularExpression {
			patterns = append(patterns, param.Value)
		}
	}
	for _, pattern := range patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return unsupported("%v", err)
		}
	}
	return nil
}

func routeBackend(v *view.View, route *gatewayv1.HTTPRoute, ref gatewayv1.HTTPBackendRef) Backend {
	b := Backend{Port: intstr.FromInt32(ptr.Deref(ref.Port, 0)), Weight: ptr.Deref(ref.Weight, 1), Filters: ref.Filters}
	service, ok := gatewayapi.ServiceOf(route, ref.BackendObjectReference)
	if !ok {
		b.Fault = fault(gatewayv1.RouteReasonInvalidKind, "the back end %s is not a Service", ref.Name)
		return b
	}
	if b.Service = service; !granted(v, gatewayapi.HTTPRoutes.Kind, route.Namespace, core.Services.Kind, service) {
		b.Fault = fault(gatewayv1.RouteReasonRefNotPermitted, "no ReferenceGrant in %s lets it use the Service %s", service.Namespace, service.Name)
	}
	return b
}
