// Package rbac decides what a user may do, from the roles and bindings in the current view, and stops users from
// handing out rights that they do not hold.
package rbac

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"wake/projections/view"
	"wake/schemas/rbac"
)

// Policy is the rights that the cluster's roles give. It keeps nothing, so a change applies to the very next request.
type Policy struct{ view func() *view.View }

// New reads roles and bindings from the view that current gives at the time.
func New(current func() *view.View) *Policy { return &Policy{current} }

// public is what anyone may read. It needs no role, so that a probe gets its answer before the default roles exist.
var public = rbacv1.PolicyRule{
	Verbs: []string{"get", "head"}, NonResourceURLs: []string{"/healthz", "/livez", "/readyz", "/version", "/version/"},
}

// Authorize implements authorizer.UnconditionalAuthorizer. Rules only ever allow, so it never denies outright.
func (p *Policy) Authorize(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	if isMaster(a.GetUser()) || allows(&public, a) {
		return authorizer.DecisionAllow, "", nil
	}
	var missing []string
	for g := range grants(p.view(), a.GetUser(), a.GetNamespace()) {
		if !g.found {
			missing = append(missing, g.missing())
		}
		for i := range g.rules {
			if allows(&g.rules[i], a) {
				return authorizer.DecisionAllow, fmt.Sprintf("RBAC: allowed by %s %q of %s %q", g.bindingKind, g.binding, g.role.Kind, g.role.Name), nil
			}
		}
	}
	return authorizer.DecisionNoOpinion, strings.Join(missing, "; "), nil
}

// Rules lists what roles give a user in a namespace or, given "", in the whole cluster. It also describes each of the
// user's bindings whose role does not exist.
func (p *Policy) Rules(who user.Info, namespace string) (rules []rbacv1.PolicyRule, missing []string) {
	for g := range grants(p.view(), who, namespace) {
		if !g.found {
			missing = append(missing, g.missing())
		}
		rules = append(rules, g.rules...)
	}
	return rules, missing
}

func isMaster(who user.Info) bool {
	return slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup)
}

// grant is one binding of a user to a role.
type grant struct {
	bindingKind, binding string
	role                 rbacv1.RoleRef
	rules                []rbacv1.PolicyRule
	found                bool
}

func (g grant) missing() string {
	return fmt.Sprintf("RBAC: %s %q refers to %s %q, which does not exist", g.bindingKind, g.binding, g.role.Kind, g.role.Name)
}

func grants(v *view.View, who user.Info, namespace string) iter.Seq[grant] {
	return func(yield func(grant) bool) {
		offer := func(g grant, subjects []rbacv1.Subject, scope string) bool {
			if !slices.ContainsFunc(subjects, func(s rbacv1.Subject) bool { return names(s, scope, who) }) {
				return true
			}
			g.rules, g.found = rulesOf(v, g.role, scope)
			return yield(g)
		}
		for entry := range view.List(v, rbac.ClusterRoleBindings, "") {
			if b := entry.Object; !offer(grant{bindingKind: "ClusterRoleBinding", binding: b.Name, role: b.RoleRef}, b.Subjects, "") {
				return
			}
		}
		if namespace == "" {
			return
		}
		for entry := range view.List(v, rbac.RoleBindings, namespace) {
			if b := entry.Object; !offer(grant{bindingKind: "RoleBinding", binding: b.Name, role: b.RoleRef}, b.Subjects, namespace) {
				return
			}
		}
	}
}

// names reports whether a subject of a binding in the namespace scope is the user.
func names(s rbacv1.Subject, scope string, who user.Info) bool {
	switch s.Kind {
	case rbacv1.UserKind:
		return s.Name == who.GetName()
	case rbacv1.GroupKind:
		return slices.Contains(who.GetGroups(), s.Name)
	case rbacv1.ServiceAccountKind:
		if s.Namespace != "" {
			scope = s.Namespace
		}
		return scope != "" && serviceaccount.MatchesUsername(scope, s.Name, who.GetName())
	default:
		return false
	}
}

func rulesOf(v *view.View, ref rbacv1.RoleRef, namespace string) ([]rbacv1.PolicyRule, bool) {
	if ref.Kind == "ClusterRole" {
		if role, ok := view.Get(v, rbac.ClusterRoles, "", ref.Name); ok {
			return role.Object.Rules, true
		}
	} else if role, ok := view.Get(v, rbac.Roles, namespace, ref.Name); ok {
		return role.Object.Rules, true
	}
	return nil, false
}

func allows(rule *rbacv1.PolicyRule, a authorizer.Attributes) bool {
	if !includes(rule.Verbs, a.GetVerb()) {
		return false
	}
	if !a.IsResourceRequest() {
		return slices.ContainsFunc(rule.NonResourceURLs, func(pattern string) bool {
			return pattern == a.GetPath() || strings.HasSuffix(pattern, "*") && strings.HasPrefix(a.GetPath(), strings.TrimRight(pattern, "*"))
		})
	}
	return includes(rule.APIGroups, a.GetAPIGroup()) && includesResource(rule.Resources, a.GetResource(), a.GetSubresource()) &&
		(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, a.GetName()))
}

func includes(values []string, value string) bool {
	return slices.Contains(values, value) || slices.Contains(values, "*")
}

func includesResource(resources []string, resource, subresource string) bool {
	if subresource == "" {
		return includes(resources, resource)
	}
	return includes(resources, resource+"/"+subresource) || slices.Contains(resources, "*/"+subresource)
}
