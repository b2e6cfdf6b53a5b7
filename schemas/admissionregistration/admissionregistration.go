// Package admissionregistration defines the kinds of the admissionregistration.k8s.io API group: the webhooks and the
// policies that a cluster's administrators add to admission.
package admissionregistration

import (
	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"wake/schemas/kind"
)

func names(singular, plural string) kind.Names {
	return kind.Names{GVK: v1.SchemeGroupVersion.WithKind(singular), Plural: plural, Categories: []string{"api-extensions"}}
}

func firstGeneration[T kind.Object](obj T) { obj.SetGeneration(1) }

// nextGeneration counts a change of spec.
func nextGeneration(obj, old kind.Object, spec, oldSpec any) {
	if !equality.Semantic.DeepEqual(spec, oldSpec) {
		obj.SetGeneration(old.GetGeneration() + 1)
	}
}

func byGeneration[T kind.Object](obj T) kind.Facets { return kind.Facets{Spec: obj.GetGeneration()} }

// fill gives a field that is absent a value.
func fill[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}
