package bootstrap

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/event"
	"wake/schemas/rbac"
)

type clusterRole = view.Entry[*rbacv1.ClusterRole]

// Aggregation makes the reactor that gives each ClusterRole with an aggregationRule the rules of the roles it selects.
//
// It looks through aggregated roles to the plain ones behind them. So a chain such as view, edit, admin is filled in
// one decision, and roles that select each other cannot keep a withdrawn rule alive between them.
func Aggregation() loop.Reactor {
	return loop.Reactor{
		Name: "role-aggregation", Version: 1,
		Keys: func(_ *view.View, c view.Change) []loop.Key {
			if c.Kind == rbac.ClusterRoles.Kind {
				return []loop.Key{{}}
			}
			return nil
		},
		Decide: func(in loop.Input) loop.Decision { return loop.Decision{Changes: aggregate(in.View)} },
	}
}

func aggregate(v *view.View) (changes []loop.Change) {
	for whole := range view.List(v, rbac.ClusterRoles, "") {
		if whole.Object.AggregationRule == nil || len(changes) == loop.MaxChanges {
			continue
		}
		parts := appendParts(nil, v, part{whole, 0}, map[string]bool{whole.Object.Name: true})
		var rules []rbacv1.PolicyRule
		for _, p := range parts {
			rules = union(rules, p.rules())
		}
		if !equality.Semantic.DeepEqual(rules, whole.Object.Rules) {
			role := whole.Object.DeepCopy()
			role.Rules = rules
			changes = append(changes, attribute(loop.Update(rbac.ClusterRoles, role), v, whole, parts))
		}
	}
	return changes
}

// part is a role that another selects, directly or not.
type part struct {
	clusterRole
	// linked is the last change to the labels of this role, or of one through which it is selected.
	linked event.Seq
}

// rules are those that the part holds in its own right.
func (p part) rules() []rbacv1.PolicyRule {
	if p.Object.AggregationRule != nil {
		return nil
	}
	return p.Object.Rules
}

func appendParts(parts []part, v *view.View, whole part, seen map[string]bool) []part {
	if whole.Object.AggregationRule == nil {
		return parts
	}
	for _, written := range whole.Object.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		if err != nil {
			continue // validation admits no such selector, and it would select nothing
		}
		for role := range view.Select(v, rbac.ClusterRoles, "", selector) {
			if !seen[role.Object.Name] {
				seen[role.Object.Name] = true
				p := part{role, max(whole.linked, role.Marks.Labels)}
				parts = appendParts(append(parts, p), v, p, seen)
			}
		}
	}
	return parts
}

// attribute finds what has happened since the aggregated role was last written. If nothing has, that write was the cause.
func attribute(update loop.Change, v *view.View, whole clusterRole, parts []part) loop.Change {
	isNew := func(rule rbacv1.PolicyRule) bool { return !holds(whole.Object.Rules, rule) }
	for _, p := range parts {
		if cause := max(p.Version, p.linked); cause > whole.Version && slices.ContainsFunc(p.rules(), isNew) {
			return update.CausedBy(cause).Because("it takes in the rules of %s", p.Object.Name)
		}
	}
	for t := range v.DeletedSince(whole.Version) {
		if t.Subject.Resource == whole.Subject.Resource {
			return update.CausedBy(t.Deleted).Because("%s was deleted", t.Subject.Name)
		}
	}
	for role := range view.List(v, rbac.ClusterRoles, "") {
		if role.Marks.Labels > max(whole.Version, role.Marks.Created) {
			return update.CausedBy(role.Marks.Labels).Because("the labels of %s changed", role.Object.Name)
		}
	}
	update = update.CausedBy(whole.Version).Because("its rules are those of the roles that it selects")
	for _, p := range parts {
		if p.LastEdit() > update.Cause {
			update = update.CausedBy(p.Version).Because("%s changed", p.Object.Name)
		}
	}
	return update
}
