package routes

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/gatewayapi"
)

// Attachment is a route on one listener.
type Attachment struct {
	Route view.Entry[*gatewayv1.HTTPRoute]
	Rules []Rule
	// Hosts are those of the route that have some name in common with the listener's. "" stands for any.
	Hosts []string
}

// Attach finds the listeners to which one of a route's references to the Gateway leads, or says why there is none.
func (g *Gateway) Attach(v *view.View, route *gatewayv1.HTTPRoute, ref gatewayv1.ParentReference) ([]Listener, *Fault) {
	left := slices.Clone(g.Listeners)
	keep := func(fits func(Listener) bool) bool {
		left = slices.DeleteFunc(left, func(l Listener) bool { return !fits(l) })
		return len(left) > 0
	}
	switch {
	case !keep(func(l Listener) bool {
		return ptr.Deref(ref.SectionName, l.Name) == l.Name && ptr.Deref(ref.Port, l.Port) == l.Port
	}):
		return nil, fault(gatewayv1.RouteReasonNoMatchingParent, "the Gateway %s has no listener with that name and port", g.Object.Name)
	case !keep(func(l Listener) bool { return l.TakesRoutes && g.admits(v, l, route.Namespace) }):
		return nil, fault(gatewayv1.RouteReasonNotAllowedByListeners, "no listener of the Gateway %s allows HTTPRoutes from the namespace %s", g.Object.Name, route.Namespace)
	case !keep(func(l Listener) bool { return len(hostsOn(l, route)) > 0 }):
		return nil, fault(gatewayv1.RouteReasonNoMatchingListenerHostname, "no listener of the Gateway %s has a hostname in common with it", g.Object.Name)
	}
	return left, nil
}

// Attachments gives the accepted routes of each listener, the oldest first.
func (g *Gateway) Attachments(v *view.View) map[gatewayv1.SectionName][]Attachment {
	all := map[gatewayv1.SectionName][]Attachment{}
	for _, route := range byAge(slices.Collect(view.Indexed(v, gatewayapi.HTTPRoutes, core.Uses(g.Subject)))) {
		rules := routeRules(v, route.Object)
		if Unserved(rules) != nil {
			continue
		}
		for _, ref := range route.Object.Spec.ParentRefs {
			if parent, ok := gatewayapi.ParentOf(route.Object, ref); !ok || parent != g.Subject {
				continue
			}
			listeners, _ := g.Attach(v, route.Object, ref)
			for _, l := range listeners {
				if known := all[l.Name]; len(known) == 0 || known[len(known)-1].Route != route {
					all[l.Name] = append(known, Attachment{route, rules, hostsOn(l, route.Object)})
				}
			}
		}
	}
	return all
}

func (g *Gateway) admits(v *view.View, l Listener, namespace string) bool {
	allowed := ptr.Deref(ptr.Deref(l.AllowedRoutes, gatewayv1.AllowedRoutes{}).Namespaces, gatewayv1.RouteNamespaces{})
	switch ptr.Deref(allowed.From, gatewayv1.NamespacesFromSame) {
	case gatewayv1.NamespacesFromAll:
		return true
	case gatewayv1.NamespacesFromSame:
		return namespace == g.Object.Namespace
	case gatewayv1.NamespacesFromSelector:
		selector, err := metav1.LabelSelectorAsSelector(allowed.Selector)
		ns, ok := view.Get(v, core.Namespaces, "", namespace)
		return err == nil && ok && selector.Matches(labels.Set(ns.Object.Labels))
	default:
		return false
	}
}

func hostsOn(l Listener, route *gatewayv1.HTTPRoute) (hosts []string) {
	if len(route.Spec.Hostnames) == 0 {
		return []string{""}
	}
	for _, name := range route.Spec.Hostnames {
		if host := string(name); covers(l.Host, host) || covers(host, l.Host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// covers reports whether every name that fits host also fits pattern. A wildcard stands for any number of labels.
func covers(pattern, host string) bool {
	suffix, wild := strings.CutPrefix(pattern, "*")
	return pattern == "" || pattern == host || wild && strings.HasSuffix(host, suffix)
}
