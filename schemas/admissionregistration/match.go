package admissionregistration

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"wake/schemas/check"
)

const wildcard = "*"

func defaultMatch(m *v1.MatchResources) {
	if m == nil {
		return
	}
	fill(&m.MatchPolicy, v1.Equivalent)
	fill(&m.NamespaceSelector, metav1.LabelSelector{})
	fill(&m.ObjectSelector, metav1.LabelSelector{})
	for _, rules := range [][]v1.NamedRuleWithOperations{m.ResourceRules, m.ExcludeResourceRules} {
		for i := range rules {
			fill(&rules[i].Scope, v1.AllScopes)
		}
	}
}

func validateMatch(f check.Field, m *v1.MatchResources) {
	check.NilOrOneOf(f.Child("matchPolicy"), m.MatchPolicy, v1.Equivalent, v1.Exact)
	f.Child("namespaceSelector").Selector(m.NamespaceSelector)
	f.Child("objectSelector").Selector(m.ObjectSelector)
	validateNamedRules(f.Child("resourceRules"), m.ResourceRules)
	validateNamedRules(f.Child("excludeResourceRules"), m.ExcludeResourceRules)
}

func validateNamedRules(f check.Field, rules []v1.NamedRuleWithOperations) {
	for i, rule := range rules {
		seen := sets.New[string]()
		for j, name := range rule.ResourceNames {
			at := f.Index(i).Child("resourceNames").Index(j)
			at.Is(name, content.IsPathSegmentName)
			check.Unique(at, seen, name)
		}
		validateRule(f.Index(i), rule.RuleWithOperations)
	}
}

func validateRule(f check.Field, rule v1.RuleWithOperations) {
	someOrAll(f.Child("operations"), rule.Operations)
	for i, operation := range rule.Operations {
		check.OneOf(f.Child("operations").Index(i), operation, v1.OperationAll, v1.Connect, v1.Create, v1.Delete, v1.Update)
	}
	someOrAll(f.Child("apiGroups"), rule.APIGroups)
	someOrAll(f.Child("apiVersions"), rule.APIVersions)
	for i, version := range rule.APIVersions {
		f.Child("apiVersions").Index(i).Need(version)
	}
	validateResources(f.Child("resources"), rule.Resources)
	check.NilOrOneOf(f.Child("scope"), rule.Scope, v1.AllScopes, v1.ClusterScope, v1.NamespacedScope)
}

// someOrAll checks a list that names values, or else has only the wildcard.
func someOrAll[T ~string](f check.Field, values []T) {
	switch {
	case len(values) == 0:
		f.Required("")
	case len(values) > 1 && slices.Contains(values, wildcard):
		f.Invalid(values, "'*' covers the others, so it must stand alone")
	}
}

// validateResources refuses what a wildcard covers already. As in Kubernetes, only a wildcard that comes earlier counts.
func validateResources(f check.Field, resources []string) {
	if len(resources) == 0 {
		f.Required("")
	}
	lastWhole := wildcard
	for i, name := range resources {
		if !f.Index(i).Need(name) {
			continue
		}
		resource, subresource, ok := strings.Cut(name, "/")
		if !ok {
			lastWhole = name
			continue
		}
		for _, wider := range []string{resource + "/*", "*/" + subresource} {
			if slices.Contains(resources[:i], wider) {
				f.Index(i).Invalid(name, fmt.Sprintf("'%s' covers it already", wider))
			}
		}
	}
	if len(resources) > 1 && slices.Contains(resources, "*/*") {
		f.Invalid(resources, "'*/*' covers the others, so it must stand alone")
	}
	if lastWhole != wildcard && slices.Contains(resources, wildcard) {
		f.Invalid(resources, "'*' covers every resource, so the others must be subresources")
	}
}
