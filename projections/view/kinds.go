package view

import (
	"iter"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/schemas/apiextensions"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// CustomKinds lists the kinds of the established definitions. Their objects in a view are *unstructured.Unstructured,
// each in the version in which it was stored.
func (v *View) CustomKinds() (kinds []*kind.Kind) {
	for d := range List(v, apiextensions.CustomResourceDefinitions, "") {
		if apiextensions.Established(d.Object) {
			kinds = append(kinds, apiextensions.KindDefinedBy(d.Object))
		}
	}
	return kinds
}

// OfResource yields the objects of a resource, whether or not a definition still gives it a kind.
func (v *View) OfResource(resource string) iter.Seq[*Any] {
	return v.scan(event.Subject{Resource: resource}, "")
}

// CustomKind finds the established kind that an owner reference or a manifest names, or nil.
func (v *View) CustomKind(gk schema.GroupKind) *kind.Kind {
	if holder := v.Holder(apiextensions.KindClaim(gk)); holder != nil {
		if d := holder.Object.(*apiextensions.Definition); apiextensions.Established(d) && d.Spec.Names.Kind == gk.Kind {
			return apiextensions.KindDefinedBy(d)
		}
	}
	return nil
}
