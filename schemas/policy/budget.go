// Package policy defines the kind of the policy API group.
package policy

import (
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// PodDisruptionBudgets is the PodDisruptionBudget kind.
var PodDisruptionBudgets = kind.Define[policyv1.PodDisruptionBudgetList](kind.Definition[*policyv1.PodDisruptionBudget]{
	Names: kind.Names{
		GVK: policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"), Plural: "poddisruptionbudgets", Namespaced: true,
		ShortNames: []string{"pdb"},
	},
	Traits: kind.Traits{RequireVersion: true},
	Rules: kind.Rules[*policyv1.PodDisruptionBudget]{
		PrepareCreate: func(b *policyv1.PodDisruptionBudget) {
			b.Generation, b.Status = 1, policyv1.PodDisruptionBudgetStatus{}
		},
		PrepareUpdate: prepareBudgetUpdate,
		PrepareStatus: func(b, old *policyv1.PodDisruptionBudget) { b.Spec = old.Spec },
		Validate:      validateBudget,
		ValidateUpdate: func(b, old *policyv1.PodDisruptionBudget) field.ErrorList {
			return check.Update(&b.ObjectMeta, &old.ObjectMeta, validateBudget(b)...).Faults()
		},
		ValidateStatus: validateBudgetStatus,
		Cells: func(b *policyv1.PodDisruptionBudget, now time.Time) []any {
			return []any{b.Name, amountCell(b.Spec.MinAvailable), amountCell(b.Spec.MaxUnavailable), int64(b.Status.DisruptionsAllowed), table.AgeOf(b, now)}
		},
		EventType: budgetEventType,
		Facets: func(b *policyv1.PodDisruptionBudget) kind.Facets {
			return kind.Facets{Spec: b.Generation, Ready: b.Status.DisruptionsAllowed > 0}
		},
	},
	Columns: []table.Column{
		table.Name,
		table.Text("Min Available", "How many pods must stay healthy."),
		table.Text("Max Unavailable", "How many pods may be missing or unhealthy."),
		table.Number("Allowed Disruptions", "How many pods may be evicted now."),
		table.Age,
	},
})

func prepareBudgetUpdate(b, old *policyv1.PodDisruptionBudget) {
	b.Status = old.Status
	if !equality.Semantic.DeepEqual(&b.Spec, &old.Spec) {
		b.Generation = old.Generation + 1
	}
}

func validateBudget(b *policyv1.PodDisruptionBudget) field.ErrorList {
	spec := check.Namespaced(&b.ObjectMeta, check.AnySegment).Child("spec")
	if b.Spec.MinAvailable != nil && b.Spec.MaxUnavailable != nil {
		spec.Invalid(b.Spec, "minAvailable and maxUnavailable cannot be both set")
	}
	checkAmount(spec.Child("minAvailable"), b.Spec.MinAvailable)
	checkAmount(spec.Child("maxUnavailable"), b.Spec.MaxUnavailable)
	spec.Child("selector").Selector(b.Spec.Selector)
	check.NilOrOneOf(spec.Child("unhealthyPodEvictionPolicy"), b.Spec.UnhealthyPodEvictionPolicy, policyv1.AlwaysAllow, policyv1.IfHealthyBudget)
	return spec.Faults()
}

func checkAmount(f check.Field, amount *intstr.IntOrString) {
	switch {
	case amount == nil:
	case amount.Type == intstr.Int:
		check.NotNegative(f, amount.IntVal)
	case f.Is(amount.StrVal, validation.IsValidPercent):
		if percent, err := intstr.GetScaledValueFromIntOrPercent(amount, 100, false); err != nil || percent > 100 {
			f.Invalid(amount.StrVal, "must not be greater than 100%")
		}
	}
}

func validateBudgetStatus(b, old *policyv1.PodDisruptionBudget) field.ErrorList {
	status := check.Update(&b.ObjectMeta, &old.ObjectMeta).Child("status")
	status.Add(metavalidation.ValidateConditions(b.Status.Conditions, status.Child("conditions").Path())...)
	check.NotNegative(status.Child("disruptionsAllowed"), b.Status.DisruptionsAllowed)
	check.NotNegative(status.Child("currentHealthy"), b.Status.CurrentHealthy)
	check.NotNegative(status.Child("desiredHealthy"), b.Status.DesiredHealthy)
	check.NotNegative(status.Child("expectedPods"), b.Status.ExpectedPods)
	return status.Faults()
}

func budgetEventType(b, old *policyv1.PodDisruptionBudget) string {
	if !equality.Semantic.DeepEqual(&b.Status, &old.Status) {
		return event.BudgetCounted
	}
	return ""
}

func amountCell(amount *intstr.IntOrString) string {
	if amount == nil {
		return "N/A"
	}
	return amount.String()
}
