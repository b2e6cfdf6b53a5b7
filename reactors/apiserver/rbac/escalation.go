package rbac

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/component-helpers/auth/rbac/validation"

	"wake/schemas/kind"
)

// everything is what an aggregation rule could come to gather.
var everything = []rbacv1.PolicyRule{
	{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}},
	{Verbs: []string{"*"}, NonResourceURLs: []string{"*"}},
}

// Escalation is the admission step that lets a user write a role or a binding only if they hold all that it grants,
// or have the escalate or bind verb on the role.
func (p *Policy) Escalation() admission.ValidationInterface {
	return escalation{admission.NewHandler(admission.Create, admission.Update), p}
}

type escalation struct {
	*admission.Handler
	policy *Policy
}

func (e escalation) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if a.GetResource().Group != rbacv1.GroupName || isMaster(a.GetUserInfo()) || onlyCollectorFields(a.GetObject(), a.GetOldObject()) {
		return nil
	}
	switch obj := a.GetObject().(type) {
	case *rbacv1.Role:
		return e.role(ctx, a, obj.Rules)
	case *rbacv1.ClusterRole:
		if old, _ := a.GetOldObject().(*rbacv1.ClusterRole); obj.AggregationRule != nil || old != nil && old.AggregationRule != nil {
			return e.role(ctx, a, everything)
		}
		return e.role(ctx, a, obj.Rules)
	case *rbacv1.RoleBinding:
		return e.binding(ctx, a, obj.RoleRef)
	case *rbacv1.ClusterRoleBinding:
		return e.binding(ctx, a, obj.RoleRef)
	default:
		return nil
	}
}

func (e escalation) role(ctx context.Context, a admission.Attributes, rules []rbacv1.PolicyRule) error {
	if e.may(ctx, a, "escalate", a.GetResource().Resource, a.GetName()) {
		return nil
	}
	return e.holds(a, rules)
}

func (e escalation) binding(ctx context.Context, a admission.Attributes, ref rbacv1.RoleRef) error {
	resource := strings.ToLower(ref.Kind) + "s"
	if e.may(ctx, a, "bind", resource, ref.Name) {
		return nil
	}
	rules, found := rulesOf(e.policy.view(), ref, a.GetNamespace())
	if !found {
		return apierrors.NewNotFound(rbacv1.Resource(resource), ref.Name)
	}
	return e.holds(a, rules)
}

func (e escalation) may(ctx context.Context, a admission.Attributes, verb, resource, name string) bool {
	decision, _, err := e.policy.Authorize(ctx, authorizer.AttributesRecord{
		User: a.GetUserInfo(), Verb: verb, ResourceRequest: true,
		APIGroup: rbacv1.GroupName, Resource: resource, Namespace: a.GetNamespace(), Name: name,
	})
	return err == nil && decision == authorizer.DecisionAllow
}

func (e escalation) holds(a admission.Attributes, rules []rbacv1.PolicyRule) error {
	held, _ := e.policy.Rules(a.GetUserInfo(), a.GetNamespace())
	// One rule at a time, since each is expanded into every combination that it stands for.
	for _, rule := range rules {
		if combinations(rule) > maxCombinations {
			return admission.NewForbidden(a, fmt.Errorf("a rule has over %d combinations of verb, group, resource and name; split it", maxCombinations))
		}
		if covered, lacking := validation.Covers(held, []rbacv1.PolicyRule{rule}); !covered {
			return admission.NewForbidden(a, fmt.Errorf("user %q is attempting to grant RBAC permissions not currently held: %s",
				a.GetUserInfo().GetName(), describe(lacking)))
		}
	}
	return nil
}

// maxCombinations bounds the memory that checking one rule takes.
const maxCombinations = 100_000

func combinations(rule rbacv1.PolicyRule) float64 {
	targets := float64(len(rule.APIGroups)) * float64(len(rule.Resources)) * float64(max(1, len(rule.ResourceNames)))
	return float64(len(rule.Verbs)) * (targets + float64(len(rule.NonResourceURLs)))
}

// describe lists the first few of some rules that have one verb and one target each.
func describe(rules []rbacv1.PolicyRule) string {
	const most = 8
	var parts []string
	for _, rule := range rules[:min(len(rules), most)] {
		target := strings.Join(slices.Concat(rule.NonResourceURLs, rule.Resources, rule.ResourceNames), "/")
		if len(rule.APIGroups) > 0 {
			target += fmt.Sprintf(" in API group %q", rule.APIGroups[0])
		}
		parts = append(parts, rule.Verbs[0]+" "+target)
	}
	if len(rules) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(rules)-most))
	}
	return strings.Join(parts, ", ")
}

// onlyCollectorFields reports whether an update changes nothing but owners and finalizers, and so grants nothing.
func onlyCollectorFields(obj, old runtime.Object) bool {
	before, ok := old.(kind.Object)
	if !ok {
		return false
	}
	after := obj.DeepCopyObject().(kind.Object)
	after.SetOwnerReferences(before.GetOwnerReferences())
	after.SetFinalizers(before.GetFinalizers())
	after.SetManagedFields(before.GetManagedFields())
	return equality.Semantic.DeepEqual(after, before)
}
