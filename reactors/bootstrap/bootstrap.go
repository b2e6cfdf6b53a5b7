// Package bootstrap keeps in existence what every cluster has: the system namespaces, the Service through which pods
// reach the API, the standard roles with their bindings, and the system's priority classes. A second reactor fills
// aggregated ClusterRoles.
package bootstrap

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/serviceaccount"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/rbac"
	"wake/schemas/scheduling"
)

// Config says where the API is.
type Config struct {
	// ServiceCIDR gives the default/kubernetes Service its address.
	ServiceCIDR netip.Prefix `json:"serviceCIDR"`
	// APIAddress is where that Service sends its traffic.
	APIAddress netip.AddrPort `json:"apiAddress"`
}

var systemNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}

// kept names every object that the reactor keeps.
var kept = func() map[event.Subject]bool {
	subjects := map[event.Subject]bool{apiServiceSubject: true, apiSliceSubject: true}
	for _, name := range systemNamespaces {
		subjects[core.Namespaces.Subject("", name)] = true
	}
	for _, role := range standardRoles {
		subjects[rbac.ClusterRoles.SubjectOf(role)] = true
	}
	for _, binding := range standardBindings {
		subjects[rbac.ClusterRoleBindings.SubjectOf(binding)] = true
	}
	for _, class := range scheduling.SystemClasses {
		subjects[scheduling.PriorityClasses.SubjectOf(class)] = true
	}
	return subjects
}()

// New makes the reactor. It has one key, and sets up an empty cluster in two decisions.
func New(config Config) loop.Reactor { return loop.Configure(config, build) }

func build(config Config) loop.Reactor {
	return loop.Reactor{
		Name: "bootstrap", Version: 2, Initial: []loop.Key{{}},
		Keys: func(_ *view.View, c view.Change) []loop.Key {
			if kept[c.Subject] {
				return []loop.Key{{}}
			}
			return nil
		},
		Decide: func(in loop.Input) loop.Decision {
			v := in.View
			return loop.Decision{Changes: slices.Concat(keepNamespaces(v), keepRoles(v), keepBindings(v), keepAPI(v, config), keepPriorities(v))}
		},
	}
}

// Done reports whether the cluster is ready for its first user: all that New keeps exists,
// the standard roles are aggregated, and the default namespace has the account without which it admits no pod.
func Done(v *view.View) bool {
	for subject := range kept {
		if v.Lookup(subject) == nil {
			return false
		}
	}
	_, hasAccount := view.Get(v, core.ServiceAccounts, metav1.NamespaceDefault, serviceaccount.Default)
	return hasAccount && !slices.ContainsFunc(aggregate(v), func(c loop.Change) bool { return kept[c.Subject()] })
}

func keepNamespaces(v *view.View) (changes []loop.Change) {
	for _, name := range systemNamespaces {
		if _, ok := view.Get(v, core.Namespaces, "", name); !ok {
			ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
			changes = append(changes, supply(v, loop.Create(core.Namespaces, ns)))
		}
	}
	return changes
}

// supply attributes a creation to the deletion that it undoes. In a new cluster there is none, and it is a root.
func supply(v *view.View, create loop.Change) loop.Change {
	if deletion := v.LastDeletion(create.Subject(), 0); deletion != 0 {
		return create.CausedBy(deletion).Because("it was deleted, and every cluster has it")
	}
	return create.Because("every cluster has it")
}

// replace deletes an object that is wrong in a field that cannot change. The next decision supplies it anew.
func replace(facts *view.Facts, deletion loop.Change) []loop.Change {
	if facts.Marks.Deleting != 0 {
		return nil
	}
	return []loop.Change{deletion}
}
