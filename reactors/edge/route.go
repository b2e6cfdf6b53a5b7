package edge

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
)

// Routes makes the reactor that writes an HTTPRoute's status for each parent that is a Gateway of Wake's.
func Routes() loop.Reactor {
	return loop.Reactor{Name: "httproute", Version: 1, Keys: routeKeys, Decide: decideRoute}
}

func routeKeys(v *view.View, c view.Change) (keys []loop.Key) {
	switch c.Kind {
	case gatewayapi.HTTPRoutes.Kind:
		return []loop.Key{c.Subject}
	case gatewayapi.Gateways.Kind, core.Services.Kind:
		return naming(v, gatewayapi.HTTPRoutes, c)
	case gatewayapi.GatewayClasses.Kind:
		for _, gateway := range naming(v, gatewayapi.Gateways, c) {
			keys = append(keys, keysOf(view.Indexed(v, gatewayapi.HTTPRoutes, core.Uses(gateway)))...)
		}
		return keys
	case core.Namespaces.Kind:
		return keysOf(view.List(v, gatewayapi.HTTPRoutes, c.Subject.Name))
	}
	return grantees(v, gatewayapi.HTTPRoutes, c)
}

func decideRoute(in loop.Input) (d loop.Decision) {
	entry, ok := view.Get(in.View, gatewayapi.HTTPRoutes, in.Key.Namespace, in.Key.Name)
	if !ok {
		return d
	}
	next, rules := entry.Object.DeepCopy(), routes.RulesOf(in.View, entry.Object)
	_, unresolved := firstUnresolved(in.View, rules)
	var refusal *routes.Fault
	var ours []gatewayv1.ParentReference
	for _, ref := range next.Spec.ParentRefs {
		parent, isGateway := gatewayapi.ParentOf(next, ref)
		g := routes.GatewayAt(in.View, parent)
		if !isGateway || g == nil {
			continue
		}
		_, fault := g.Attach(in.View, next, ref)
		fault = cmp.Or(fault, routes.Unserved(rules))
		c := conditionsOf(in, next, &statusFor(next, ref).Conditions)
		c.unless(accepted, fault, "it is attached")
		c.unless(resolvedRefs, unresolved, "all its back ends exist")
		c.only(string(gatewayv1.RouteConditionPartiallyInvalid), true, dropped(rules, fault))
		ours, refusal = append(ours, ref), cmp.Or(refusal, fault)
	}
	next.Status.Parents = slices.DeleteFunc(next.Status.Parents, func(s gatewayv1.RouteParentStatus) bool {
		return s.ControllerName == gatewayapi.Controller && !slices.ContainsFunc(ours, func(ref gatewayv1.ParentReference) bool { return isFor(s, ref) })
	})
	if equality.Semantic.DeepEqual(next.Status, entry.Object.Status) {
		return d
	}
	change := loop.UpdateStatus(gatewayapi.HTTPRoutes, next).CausedBy(routeGrounds(next, rules).cause(in.View, entry.Facts, entry.Version))
	switch {
	case len(ours) == 0:
		d.Add(change.As(event.RouteNotAccepted).Because("none of its parents is a Gateway of Wake's"))
	case refusal != nil:
		d.Add(change.As(event.RouteNotAccepted).Because("%s", refusal.Message))
	case unresolved != nil:
		d.Add(change.As(event.RouteAccepted).Because("it is attached, but %s", unresolved.Message))
	default:
		d.Add(change.As(event.RouteAccepted).Because("it is attached, and all its back ends exist"))
	}
	return d
}

func isFor(s gatewayv1.RouteParentStatus, ref gatewayv1.ParentReference) bool {
	return s.ControllerName == gatewayapi.Controller && equality.Semantic.DeepEqual(s.ParentRef, ref)
}

// statusFor finds or adds Wake's entry for a parent. Other controllers' entries stay as and where they are.
func statusFor(route *gatewayv1.HTTPRoute, ref gatewayv1.ParentReference) *gatewayv1.RouteParentStatus {
	parents := &route.Status.Parents
	if i := slices.IndexFunc(*parents, func(s gatewayv1.RouteParentStatus) bool { return isFor(s, ref) }); i >= 0 {
		return &(*parents)[i]
	}
	*parents = append(*parents, gatewayv1.RouteParentStatus{ParentRef: ref, ControllerName: gatewayapi.Controller})
	return &(*parents)[len(*parents)-1]
}

// dropped tells of the first rule of an accepted route that is not served. The specification fixes the message's first words.
func dropped(rules []routes.Rule, refusal *routes.Fault) *routes.Fault {
	for _, rule := range rules {
		if refusal == nil && rule.Fault.Unsupported() {
			return &routes.Fault{Reason: rule.Fault.Reason, Message: "Dropped Rule " + rule.Fault.Message}
		}
	}
	return nil
}

func routeGrounds(route *gatewayv1.HTTPRoute, rules []routes.Rule) grounds {
	g := grounds{
		named: append(gatewayapi.ParentsOf(route), core.Namespaces.Subject("", route.Namespace)),
		kinds: []*kind.Kind{gatewayapi.ReferenceGrants.Kind, gatewayapi.GatewayClasses.Kind},
	}
	for _, rule := range rules {
		for _, b := range rule.Backends {
			g.named = append(g.named, b.Service)
		}
	}
	return g
}
