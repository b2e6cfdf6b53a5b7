package admissionregistration

import (
	"time"

	v1 "k8s.io/api/admissionregistration/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/util/jsonpath"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

type policy = v1.ValidatingAdmissionPolicy

// ValidatingAdmissionPolicies is the ValidatingAdmissionPolicy kind.
var ValidatingAdmissionPolicies = kind.Define[v1.ValidatingAdmissionPolicyList](kind.Definition[*policy]{
	Names:  names("ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
	Traits: kind.Traits{RequireVersion: true},
	Rules: kind.Rules[*policy]{
		Default: func(p *policy) {
			fill(&p.Spec.FailurePolicy, v1.Fail)
			defaultMatch(p.Spec.MatchConstraints)
		},
		PrepareCreate: func(p *policy) { p.Generation, p.Status = 1, v1.ValidatingAdmissionPolicyStatus{} },
		PrepareUpdate: func(p, old *policy) {
			p.Status = old.Status
			nextGeneration(p, old, p.Spec, old.Spec)
		},
		Validate: validatePolicy,
		ValidateUpdate: func(p, old *policy) field.ErrorList {
			return check.Update(&p.ObjectMeta, &old.ObjectMeta, validatePolicy(p)...).Faults()
		},
		PrepareStatus:  preparePolicyStatus,
		ValidateStatus: validatePolicyStatus,
		Facets:         byGeneration[*policy],
		Cells:          policyCells,
	},
	Columns: []table.Column{
		table.Name,
		table.Number("Validations", "How many rules it has."),
		table.Text("ParamKind", "The kind of its parameters."),
		table.Age,
	},
})

func preparePolicyStatus(p, old *policy) {
	p.Spec = old.Spec
	p.Labels, p.Annotations, p.Finalizers, p.OwnerReferences = old.Labels, old.Annotations, old.Finalizers, old.OwnerReferences
}

func validatePolicyStatus(p, old *policy) field.ErrorList {
	status := check.Update(&p.ObjectMeta, &old.ObjectMeta).Child("status")
	status.Add(metavalidation.ValidateConditions(p.Status.Conditions, status.Child("conditions").Path())...)
	if p.Status.TypeChecking == nil {
		return status.Faults()
	}
	for i, w := range p.Status.TypeChecking.ExpressionWarnings {
		f := status.Child("typeChecking", "expressionWarnings").Index(i)
		f.Child("warning").Need(w.Warning)
		if blank(w.FieldRef) {
			f.Child("fieldRef").Required("")
		} else if err := jsonpath.New("").Parse("{" + w.FieldRef + "}"); err != nil {
			f.Child("fieldRef").Invalid(w.FieldRef, "is not a JSONPath: "+err.Error())
		}
	}
	return status.Faults()
}

func policyCells(p *policy, now time.Time) []any {
	parameters := table.Unset
	if k := p.Spec.ParamKind; k != nil {
		parameters = k.APIVersion + "/" + k.Kind
	}
	return []any{p.Name, int64(len(p.Spec.Validations)), parameters, table.AgeOf(p, now)}
}
