// Package reach says whether NetworkPolicies let one party open a connection to another, and by which policy.
//
// It is pure, and is the one statement of what a policy means. `wake why` asks it, a server picks by it what each node
// needs to know, and a node's rules are built from its parts and tested against its verdicts.
package reach

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"wake/projections/view"
	"wake/schemas/networking"
)

// Policy is a NetworkPolicy in a view.
type Policy = view.Entry[*networkingv1.NetworkPolicy]

// The directions, as seen from the pod that a policy selects.
const (
	Ingress = networkingv1.PolicyTypeIngress
	Egress  = networkingv1.PolicyTypeEgress
)

// Port is where a connection goes, after any Service has translated it. Protocols without ports have the zero value.
type Port struct {
	Protocol corev1.Protocol
	Number   int32
}

// Verdict is on one connection, which both of its ends have to allow. Replies need no verdict.
type Verdict struct{ Egress, Ingress Gate }

// Allowed reports whether the connection gets through.
func (v Verdict) Allowed() bool { return v.Egress.Open() && v.Ingress.Open() }

// Gate is the part of a verdict that is up to one end.
type Gate struct {
	// Isolating are the policies that have a say. If there is none, all is allowed.
	Isolating []Policy
	// By is the first of them that allows the connection, or nil.
	By *Policy
}

// Open reports whether this end allows the connection.
func (g Gate) Open() bool { return len(g.Isolating) == 0 || g.By != nil }

// Check gives the verdict on a new connection.
//
// No policy has a say in a pod's calls to itself, nor in what reaches a pod from its own node or from Wake's proxy.
// The proxy calls only where a route leads, and whether it gets in must not depend on which node took the request.
func Check(v *view.View, from, to Party, port Port) (verdict Verdict) {
	if from.Role == Pod && from.IP.IsValid() && from.IP == to.IP {
		return verdict
	}
	verdict.Egress = gate(v, Egress, from, to, to, port)
	if exempt := from.Role == Proxy || from.Role == Node && from.Node == to.Node; !exempt {
		verdict.Ingress = gate(v, Ingress, to, from, to, port)
	}
	return verdict
}

func gate(v *view.View, direction networkingv1.PolicyType, self, other, called Party, port Port) Gate {
	g := Gate{Isolating: Isolating(v, self, direction)}
	for i, policy := range g.Isolating {
		for _, rule := range networking.PolicyRules(policy.Object, direction) {
			if Admits(policy.Subject.Namespace, rule.Peers, other) && Opens(rule.Ports, called, port) {
				g.By = &g.Isolating[i]
				return g
			}
		}
	}
	return g
}

// Isolating lists the policies that select a party for a direction.
func Isolating(v *view.View, p Party, direction networkingv1.PolicyType) (policies []Policy) {
	if p.Role != Pod {
		return nil
	}
	for policy := range view.List(v, networking.NetworkPolicies, p.Namespace) {
		if slices.Contains(policy.Object.Spec.PolicyTypes, direction) && matches(&policy.Object.Spec.PodSelector, p.Labels) {
			policies = append(policies, policy)
		}
	}
	return policies
}

// InUse reports whether there is any policy at all.
func InUse(v *view.View) bool {
	for range v.In(networking.NetworkPolicies.Kind, "") {
		return true
	}
	return false
}
