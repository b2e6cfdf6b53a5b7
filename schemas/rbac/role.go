// Package rbac defines the kinds of the rbac.authorization.k8s.io API group: roles, and their bindings to subjects.
package rbac

import (
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// Roles is the Role kind.
var Roles = kind.Define[rbacv1.RoleList](kind.Definition[*rbacv1.Role]{
	Names: kind.Names{
		GVK: rbacv1.SchemeGroupVersion.WithKind("Role"), Plural: "roles", Namespaced: true,
	},
	Traits: kind.Traits{CreateOnUpdate: true},
	Rules: kind.Rules[*rbacv1.Role]{
		Validate: validateRole,
		ValidateUpdate: func(role, old *rbacv1.Role) field.ErrorList {
			return check.Update(&role.ObjectMeta, &old.ObjectMeta, validateRole(role)...).Faults()
		},
		Cells: roleCells[*rbacv1.Role],
	},
	Columns: roleColumns,
})

// ClusterRoles is the ClusterRole kind.
var ClusterRoles = kind.Define[rbacv1.ClusterRoleList](kind.Definition[*rbacv1.ClusterRole]{
	Names: kind.Names{
		GVK: rbacv1.SchemeGroupVersion.WithKind("ClusterRole"), Plural: "clusterroles",
	},
	Traits: kind.Traits{CreateOnUpdate: true},
	Rules: kind.Rules[*rbacv1.ClusterRole]{
		Validate: validateClusterRole,
		ValidateUpdate: func(role, old *rbacv1.ClusterRole) field.ErrorList {
			return check.Update(&role.ObjectMeta, &old.ObjectMeta, validateClusterRole(role)...).Faults()
		},
		Cells: roleCells[*rbacv1.ClusterRole],
	},
	Columns: roleColumns,
})

var roleColumns = []table.Column{table.Name, {Name: "Created At", Type: "date", Description: "When the role was created."}}

func roleCells[T kind.Object](role T, _ time.Time) []any {
	return []any{role.GetName(), role.GetCreationTimestamp().UTC().Format(time.RFC3339)}
}

func validateRole(role *rbacv1.Role) field.ErrorList {
	root := check.Namespaced(&role.ObjectMeta, check.AnySegment)
	for i, rule := range role.Rules {
		f := root.Child("rules").Index(i)
		checkRule(f, rule)
		if len(rule.NonResourceURLs) > 0 {
			f.Child("nonResourceURLs").Invalid(rule.NonResourceURLs, "only a ClusterRole can grant non-resource URLs")
		}
	}
	return root.Faults()
}

func validateClusterRole(role *rbacv1.ClusterRole) field.ErrorList {
	root := check.ClusterWide(&role.ObjectMeta, check.AnySegment)
	for i, rule := range role.Rules {
		checkRule(root.Child("rules").Index(i), rule)
	}
	if role.AggregationRule != nil {
		checkAggregation(root.Child("aggregationRule", "clusterRoleSelectors"), role.AggregationRule.ClusterRoleSelectors)
	}
	return root.Faults()
}

func checkRule(f check.Field, rule rbacv1.PolicyRule) {
	if len(rule.Verbs) == 0 {
		f.Child("verbs").Required("a rule needs at least one verb")
	}
	if len(rule.NonResourceURLs) > 0 {
		if len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0 {
			f.Child("nonResourceURLs").Invalid(rule.NonResourceURLs, "a rule is for resources or for non-resource URLs, not both")
		}
		return
	}
	if len(rule.APIGroups) == 0 {
		f.Child("apiGroups").Required(`a rule needs at least one API group; the core group is ""`)
	}
	if len(rule.Resources) == 0 {
		f.Child("resources").Required("a rule needs at least one resource")
	}
}

func checkAggregation(f check.Field, selectors []metav1.LabelSelector) {
	if len(selectors) == 0 {
		f.Required("an aggregation rule needs at least one selector")
	}
	for i := range selectors {
		f.Index(i).Selector(&selectors[i])
		if _, err := metav1.LabelSelectorAsSelector(&selectors[i]); err != nil {
			f.Index(i).Invalid(selectors[i], "is not a valid label selector")
		}
	}
}
