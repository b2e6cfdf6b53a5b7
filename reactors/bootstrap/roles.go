package bootstrap

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/auth/rbac/validation"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/rbac"
)

const optOut = "set " + rbacv1.AutoUpdateAnnotationKey + " to false to keep it changed"

// keepRoles gives back what a standard role has lost. What was added to it stays.
func keepRoles(v *view.View) (changes []loop.Change) {
	for _, want := range standardRoles {
		have, ok := view.Get(v, rbac.ClusterRoles, "", want.Name)
		if !ok {
			changes = append(changes, supply(v, loop.Create(rbac.ClusterRoles, want)))
			continue
		}
		if role := completeRole(have.Object, want); !pinned(have.Object) && !equality.Semantic.DeepEqual(role, have.Object) {
			changes = append(changes, loop.Update(rbac.ClusterRoles, role).CausedBy(have.LastEdit()).
				Because("it lacked part of the standard role; %s", optOut))
		}
	}
	return changes
}

func completeRole(have, want *rbacv1.ClusterRole) *rbacv1.ClusterRole {
	role := have.DeepCopy()
	completeMeta(&role.ObjectMeta, &want.ObjectMeta)
	if want.AggregationRule == nil {
		_, missing := validation.Covers(role.Rules, want.Rules)
		// Left in place, an aggregation rule would take the missing rules away again.
		role.Rules, role.AggregationRule = append(role.Rules, missing...), nil
		return role
	}
	if role.AggregationRule == nil {
		role.AggregationRule = &rbacv1.AggregationRule{}
	}
	role.AggregationRule.ClusterRoleSelectors = union(role.AggregationRule.ClusterRoleSelectors, want.AggregationRule.ClusterRoleSelectors)
	return role
}

func keepBindings(v *view.View) (changes []loop.Change) {
	for _, want := range standardBindings {
		changes = append(changes, keepBinding(v, want)...)
	}
	return changes
}

func keepBinding(v *view.View, want *rbacv1.ClusterRoleBinding) []loop.Change {
	have, ok := view.Get(v, rbac.ClusterRoleBindings, "", want.Name)
	switch {
	case !ok:
		return []loop.Change{supply(v, loop.Create(rbac.ClusterRoleBindings, want))}
	case pinned(have.Object):
		return nil
	case have.Object.RoleRef != want.RoleRef:
		return replace(have.Facts, loop.Delete(have.Kind, have.Object).CausedBy(have.Marks.Created).
			Because("the standard binding of this name is to the role %s; %s", want.RoleRef.Name, optOut))
	}
	binding := have.Object.DeepCopy()
	completeMeta(&binding.ObjectMeta, &want.ObjectMeta)
	binding.Subjects = union(binding.Subjects, want.Subjects)
	if equality.Semantic.DeepEqual(binding, have.Object) {
		return nil
	}
	return []loop.Change{loop.Update(rbac.ClusterRoleBindings, binding).CausedBy(have.LastEdit()).
		Because("it lacked part of the standard binding; %s", optOut)}
}

// pinned reports whether an administrator has asked for the object to be left as it is.
func pinned(obj metav1.Object) bool {
	return obj.GetAnnotations()[rbacv1.AutoUpdateAnnotationKey] == "false"
}

// completeMeta adds the labels and annotations that are absent, and changes none that is there.
func completeMeta(have, want *metav1.ObjectMeta) {
	have.Labels = labels.Merge(want.Labels, have.Labels)
	have.Annotations = labels.Merge(want.Annotations, have.Annotations)
}

func union[T any](have, more []T) []T {
	for _, item := range more {
		if !holds(have, item) {
			have = append(have, item)
		}
	}
	return have
}

func holds[T any](items []T, item T) bool {
	return slices.ContainsFunc(items, func(other T) bool { return equality.Semantic.DeepEqual(other, item) })
}
