package admissionregistration

import (
	"cmp"
	"time"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

type binding = v1.ValidatingAdmissionPolicyBinding

// ValidatingAdmissionPolicyBindings is the ValidatingAdmissionPolicyBinding kind. A view indexes one by its policy's name.
var ValidatingAdmissionPolicyBindings = kind.Define[v1.ValidatingAdmissionPolicyBindingList](kind.Definition[*binding]{
	Names:  names("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"),
	Traits: kind.Traits{RequireVersion: true},
	Rules: kind.Rules[*binding]{
		Default:       func(b *binding) { defaultMatch(b.Spec.MatchResources) },
		PrepareCreate: firstGeneration[*binding],
		PrepareUpdate: func(b, old *binding) { nextGeneration(b, old, b.Spec, old.Spec) },
		Validate:      validateBinding,
		ValidateUpdate: func(b, old *binding) field.ErrorList {
			return check.Update(&b.ObjectMeta, &old.ObjectMeta, validateBinding(b)...).Faults()
		},
		Facets:  byGeneration[*binding],
		Indexes: func(b *binding) []string { return []string{b.Spec.PolicyName} },
		Cells: func(b *binding, now time.Time) []any {
			return []any{b.Name, b.Spec.PolicyName, describeParamRef(b.Spec.ParamRef), table.AgeOf(b, now)}
		},
	},
	Columns: []table.Column{
		table.Name,
		table.Text("PolicyName", "The policy that it applies."),
		table.Text("ParamRef", "The parameters that it gives the policy."),
		table.Age,
	},
})

func describeParamRef(ref *v1.ParamRef) string {
	switch {
	case ref == nil:
		return table.Unset
	case ref.Name != "":
		return cmp.Or(ref.Namespace, wildcard) + "/" + ref.Name
	default:
		return ref.Selector.String()
	}
}

func validateBinding(b *binding) field.ErrorList {
	spec := check.ClusterWide(&b.ObjectMeta, apivalidation.NameIsDNSSubdomain).Child("spec")
	spec.Child("policyName").Must(b.Spec.PolicyName, validation.IsDNS1123Subdomain)
	if b.Spec.ParamRef != nil {
		validateParamRef(spec.Child("paramRef"), b.Spec.ParamRef)
	}
	if b.Spec.MatchResources != nil {
		validateMatch(spec.Child("matchResources"), b.Spec.MatchResources)
	}
	actions, seen := spec.Child("validationActions"), sets.New[v1.ValidationAction]()
	for i, action := range b.Spec.ValidationActions {
		check.OneOf(actions.Index(i), action, v1.Audit, v1.Deny, v1.Warn)
		check.Unique(actions.Index(i), seen, action)
	}
	switch {
	case len(seen) == 0:
		actions.Required("")
	case seen.HasAll(v1.Deny, v1.Warn):
		actions.Invalid(b.Spec.ValidationActions, "Deny and Warn would say the same twice, so choose one")
	}
	return spec.Faults()
}

func validateParamRef(f check.Field, ref *v1.ParamRef) {
	f.Child("name").May(ref.Name, content.IsPathSegmentName)
	f.Child("selector").Selector(ref.Selector)
	both := ref.Name != "" && ref.Selector != nil
	f.Child("name").ForbiddenIf(both, "may not be set together with selector")
	f.Child("selector").ForbiddenIf(both, "may not be set together with name")
	if ref.Name == "" && ref.Selector == nil {
		f.Required("one of name or selector is required")
	}
	check.NeedOneOf(f.Child("parameterNotFoundAction"), ptr.Deref(ref.ParameterNotFoundAction, ""), v1.AllowAction, v1.DenyAction)
}
