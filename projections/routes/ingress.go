package routes

import (
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/networking"
)

// The ports on which Ingresses are served.
const (
	HTTPPort  int32 = 80
	HTTPSPort int32 = 443
)

// DefaultIngressClass gives the class of the Ingresses that name none, or nil. Of several that ask for them, it is the newest.
func DefaultIngressClass(v *view.View) *networkingv1.IngressClass {
	var newest view.Entry[*networkingv1.IngressClass]
	for class := range view.List(v, networking.IngressClasses, "") {
		if networking.IsDefaultClass(class.Object) && (newest.Object == nil || class.Marks.Created > newest.Marks.Created) {
			newest = class
		}
	}
	return newest.Object
}

// ServesIngress reports whether an Ingress is of one of Wake's classes.
func ServesIngress(v *view.View, in *networkingv1.Ingress) bool {
	return servesClass(v, networking.ClassOf(in))
}

func servesClass(v *view.View, name string) bool {
	class, _ := view.Get(v, networking.IngressClasses, "", name)
	if name == "" {
		class.Object = DefaultIngressClass(v)
	}
	return class.Object != nil && class.Object.Spec.Controller == networking.Controller
}

// Ingresses lists those that Wake serves, the oldest first.
func Ingresses(v *view.View) (served []view.Entry[*networkingv1.Ingress]) {
	for _, term := range servedTerms(v) {
		served = slices.AppendSeq(served, view.Indexed(v, networking.Ingresses, term))
	}
	return byAge(served)
}

func servedTerms(v *view.View) (terms []string) {
	if servesClass(v, "") {
		terms = append(terms, networking.ClassTerm(""))
	}
	for class := range view.List(v, networking.IngressClasses, "") {
		if class.Object.Spec.Controller == networking.Controller {
			terms = append(terms, networking.ClassTerm(class.Object.Name))
		}
	}
	return terms
}

// IngressPorts lists the ports that an Ingress needs.
func IngressPorts(in *networkingv1.Ingress) []int32 {
	if len(in.Spec.TLS) > 0 {
		return []int32{HTTPPort, HTTPSPort}
	}
	return []int32{HTTPPort}
}

func ingressRules(in *networkingv1.Ingress) (rules []Rule) {
	for _, rule := range in.Spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			match := gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: new(path.Path)}
			if ptr.Deref(path.PathType, "") == networkingv1.PathTypeExact {
				match.Type = new(gatewayv1.PathMatchExact)
			}
			rules = append(rules, Rule{Host: rule.Host, Matches: []gatewayv1.HTTPRouteMatch{{Path: &match}}, Backends: ingressBackend(in, path.Backend)})
		}
	}
	if b := in.Spec.DefaultBackend; b != nil {
		rules = append(rules, Rule{Backends: ingressBackend(in, *b)})
	}
	return rules
}

func ingressBackend(in *networkingv1.Ingress, b networkingv1.IngressBackend) []Backend {
	if b.Service == nil {
		return []Backend{{Weight: 1, Fault: fault(gatewayv1.RouteReasonInvalidKind, "a back end is a resource, and Wake serves only Services")}}
	}
	port := intstr.FromInt32(b.Service.Port.Number)
	if b.Service.Port.Name != "" {
		port = intstr.FromString(b.Service.Port.Name)
	}
	return []Backend{{Service: core.Services.Subject(in.Namespace, b.Service.Name), Port: port, Weight: 1}}
}
