// Package routes reads from a view what Wake's reverse proxy serves: which Ingresses, Gateways and HTTPRoutes are its own,
// on which ports, and which requests lead to which Service.
//
// It is pure. The nodes' proxies, the reactors that write status and `wake why` all go by it, so they cannot disagree.
// Ingresses and HTTPRoutes both come down to Rules, in the Gateway API's terms, since those can say all that an Ingress can.
package routes

import (
	"cmp"
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Rule says what becomes of the requests that satisfy any of its matches.
type Rule struct {
	// Host is an Ingress rule's, or "" for any. An HTTPRoute's hosts are in its Attachments.
	Host string
	// Matches have their defaults filled in. An Ingress's default back end has none, and gets what no other rule does.
	Matches  []gatewayv1.HTTPRouteMatch
	Filters  []gatewayv1.HTTPRouteFilter
	Backends []Backend
	Timeouts gatewayv1.HTTPRouteTimeouts
	// Fault is what Wake cannot do of the rule. Its requests get an error, since a filter that is skipped may be a guard.
	Fault *Fault
}

// Backend is one port of a Service, as a rule names it.
type Backend struct {
	// Service is zero if the rule names another kind.
	Service event.Subject
	Port    intstr.IntOrString
	Weight  int32
	Filters []gatewayv1.HTTPRouteFilter
	// Fault is what is wrong with the reference itself. Resolve finds what is wrong with the Service.
	Fault *Fault
}

// Fault is why something is not served, as a condition says it.
type Fault struct{ Reason, Message string }

func fault[Reason ~string](reason Reason, format string, args ...any) *Fault {
	return &Fault{string(reason), fmt.Sprintf(format, args...)}
}

// RulesOf gives the rules of an Ingress or an HTTPRoute, served or not, and nothing for any other object.
func RulesOf(v *view.View, obj kind.Object) []Rule {
	switch obj := obj.(type) {
	case *networkingv1.Ingress:
		return ingressRules(obj)
	case *gatewayv1.HTTPRoute:
		return routeRules(v, obj)
	}
	return nil
}

// byAge sorts objects into the order in which they win conflicts: the oldest first, and then by namespace and name.
func byAge[T kind.Object](entries []view.Entry[T]) []view.Entry[T] {
	slices.SortFunc(entries, func(a, b view.Entry[T]) int {
		return cmp.Or(a.Object.GetCreationTimestamp().Compare(b.Object.GetCreationTimestamp().Time), a.Subject.Compare(b.Subject))
	})
	return entries
}
