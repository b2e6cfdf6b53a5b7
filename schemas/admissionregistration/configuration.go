package admissionregistration

import (
	"time"

	v1 "k8s.io/api/admissionregistration/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

type (
	mutating   = v1.MutatingWebhookConfiguration
	validating = v1.ValidatingWebhookConfiguration
)

var configurationColumns = []table.Column{table.Name, table.Number("Webhooks", "How many webhooks it registers."), table.Age}

// MutatingWebhookConfigurations is the MutatingWebhookConfiguration kind.
var MutatingWebhookConfigurations = kind.Define[v1.MutatingWebhookConfigurationList](kind.Definition[*mutating]{
	Names:  names("MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
	Traits: kind.Traits{RequireVersion: true},
	Rules: kind.Rules[*mutating]{
		Default: func(c *mutating) {
			for i := range c.Webhooks {
				mutatingHook(&c.Webhooks[i]).setDefaults()
				fill(&c.Webhooks[i].ReinvocationPolicy, v1.NeverReinvocationPolicy)
			}
		},
		PrepareCreate: firstGeneration[*mutating],
		PrepareUpdate: func(c, old *mutating) { nextGeneration(c, old, c.Webhooks, old.Webhooks) },
		Validate:      validateMutating,
		ValidateUpdate: func(c, old *mutating) field.ErrorList {
			return check.Update(&c.ObjectMeta, &old.ObjectMeta, validateMutating(c)...).Faults()
		},
		Facets: byGeneration[*mutating],
		Cells: func(c *mutating, now time.Time) []any {
			return []any{c.Name, int64(len(c.Webhooks)), table.AgeOf(c, now)}
		},
	},
	Columns: configurationColumns,
})

// ValidatingWebhookConfigurations is the ValidatingWebhookConfiguration kind.
var ValidatingWebhookConfigurations = kind.Define[v1.ValidatingWebhookConfigurationList](kind.Definition[*validating]{
	Names:  names("ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
	Traits: kind.Traits{RequireVersion: true},
	Rules: kind.Rules[*validating]{
		Default: func(c *validating) {
			for i := range c.Webhooks {
				validatingHook(&c.Webhooks[i]).setDefaults()
			}
		},
		PrepareCreate: firstGeneration[*validating],
		PrepareUpdate: func(c, old *validating) { nextGeneration(c, old, c.Webhooks, old.Webhooks) },
		Validate:      validateValidating,
		ValidateUpdate: func(c, old *validating) field.ErrorList {
			return check.Update(&c.ObjectMeta, &old.ObjectMeta, validateValidating(c)...).Faults()
		},
		Facets: byGeneration[*validating],
		Cells: func(c *validating, now time.Time) []any {
			return []any{c.Name, int64(len(c.Webhooks)), table.AgeOf(c, now)}
		},
	},
	Columns: configurationColumns,
})

func validateMutating(c *mutating) field.ErrorList {
	root := validateConfiguration(&c.ObjectMeta, c.Webhooks, mutatingHook)
	for i := range c.Webhooks {
		check.NilOrOneOf(root.Child("webhooks").Index(i).Child("reinvocationPolicy"), c.Webhooks[i].ReinvocationPolicy,
			v1.IfNeededReinvocationPolicy, v1.NeverReinvocationPolicy)
	}
	return root.Faults()
}

func validateValidating(c *validating) field.ErrorList {
	return validateConfiguration(&c.ObjectMeta, c.Webhooks, validatingHook).Faults()
}

func validateConfiguration[W any](meta *metav1.ObjectMeta, webhooks []W, common func(*W) hook) check.Field {
	root, seen := check.ClusterWide(meta, apivalidation.NameIsDNSSubdomain), sets.New[string]()
	for i := range webhooks {
		f, h := root.Child("webhooks").Index(i), common(&webhooks[i])
		if h.validate(f); h.name != "" {
			check.Unique(f.Child("name"), seen, h.name)
		}
	}
	return root
}
