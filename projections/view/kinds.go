package view

import (
	"iter"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/schemas/apiextensions"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
)

// CustomKinds lists the kinds of the definitions in force. Their objects in a view are *unstructured.Unstructured,
// each in the version in which it was stored, but for those of package gatewayapi.
func (v *View) CustomKinds() (kinds []*kind.Kind) {
	for d := range List(v, apiextensions.CustomResourceDefinitions, "") {
		if apiextensions.Established(d.Object) {
			kinds = append(kinds, apiextensions.KindDefinedBy(d.Object))
		}
	}
	for _, k := range gatewayapi.Kinds.All() {
		if d := v.Definition(k.Resource()); gatewayapi.IsBundled(d) {
			kinds = append(kinds, apiextensions.KindDefinedBy(d))
		}
	}
	return kinds
}

// Definition gives, without its schemas, the definition in force for a resource: the established one of that name,
// or else the one that Wake bundles, or else nil.
func (v *View) Definition(resource string) *apiextensions.Definition {
	if d, ok := Get(v, apiextensions.CustomResourceDefinitions, "", resource); ok && apiextensions.Established(d.Object) {
		return d.Object
	}
	return gatewayapi.Outline(resource)
}

// OfResource yields the objects of a resource, whether or not a definition still gives it a kind.
func (v *View) OfResource(resource string) iter.Seq[*Any] {
	return v.scan(event.Subject{Resource: resource}, "")
}

// CustomKind finds the established kind that an owner reference or a manifest names, or nil.
func (v *View) CustomKind(gk schema.GroupKind) *kind.Kind {
	if k := gatewayapi.Kinds.ByKind(gk); k != nil {
		return apiextensions.KindDefinedBy(v.Definition(k.Resource()))
	}
	if holder := v.Holder(apiextensions.KindClaim(gk)); holder != nil {
		if d := holder.Object.(*apiextensions.Definition); apiextensions.Established(d) && d.Spec.Names.Kind == gk.Kind {
			return apiextensions.KindDefinedBy(d)
		}
	}
	return nil
}
