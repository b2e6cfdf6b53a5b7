package custom

import (
	"cmp"
	"context"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"wake/projections"
	"wake/projections/view"
	"wake/reactors/apiserver/resources"
	"wake/reactors/apiserver/store"
	"wake/schemas/apiextensions"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
)

// Established lists, without their schemas, the definitions that a reader with that context finds established.
func (all *Kinds) Established(ctx context.Context) (found []*apiextensions.Definition, err error) {
	if past, ok := store.PastOf(ctx); ok {
		found, err = all.definitionsAt(past.Seq)
	} else {
		for d := range view.List(all.store.View(), definitions, "") {
			found = append(found, d.Object)
		}
	}
	return slices.DeleteFunc(found, func(d *apiextensions.Definition) bool { return !apiextensions.Established(d) }), err
}

func (all *Kinds) definitionsAt(seq event.Seq) (found []*apiextensions.Definition, _ error) {
	then := all.store.Projection().At(seq)
	defer then.Close()
	for record, err := range then.Records(projections.Span{Prefix: definitions.Resource() + "/"}) {
		if err != nil {
			return nil, err
		}
		var d kind.Object
		if now := all.store.View().Lookup(record.Subject); now != nil && now.Version == record.Version {
			d = now.Object.DeepCopyObject().(kind.Object)
		} else if d, err = view.Decode(definitions.Kind, record.Object); err != nil {
			return nil, err
		}
		found = append(found, asStored(d.(*apiextensions.Definition)))
	}
	return found, nil
}

// WithBundled adds to established definitions those that Wake bundles and they do not replace.
func WithBundled(established []*apiextensions.Definition) []*apiextensions.Definition {
	all := slices.Clone(established)
	for _, k := range gatewayapi.Kinds.All() {
		if !slices.ContainsFunc(established, func(d *apiextensions.Definition) bool { return d.Name == k.Resource() }) {
			all = append(all, gatewayapi.Outline(k.Resource()))
		}
	}
	return all
}

// WithSchemas gives back its schemas to one of those definitions.
func (all *Kinds) WithSchemas(d *apiextensions.Definition) (*apiextensions.Definition, error) {
	if gatewayapi.IsBundled(d) {
		return gatewayapi.Bundled(d.Name)
	}
	seq, err := event.ParseSeq(d.ResourceVersion)
	if err != nil {
		return nil, err
	}
	record, err := all.store.Projection().Record(definitions.SubjectOf(d), seq)
	if err != nil {
		return nil, err
	}
	whole, err := definitions.Decode(record.Object)
	if err != nil {
		return nil, err
	}
	return whole.(*apiextensions.Definition), nil
}

// Served lists the resources of definitions by group, and within one from the most mature version to the least.
func Served(established []*apiextensions.Definition) (all []resources.Resource) {
	for _, d := range established {
		for _, v := range d.Spec.Versions {
			if v.Served {
				all = append(all, resourcesOf(d, v)...)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b resources.Resource) int {
		return cmp.Or(cmp.Compare(a.GVR.Group, b.GVR.Group), version.CompareKubeAwareVersionStrings(b.GVR.Version, a.GVR.Version))
	})
	return all
}

// resourcesOf lists a version's collection, and then its subresources.
func resourcesOf(d *apiextensions.Definition, v apiextensionsv1.CustomResourceDefinitionVersion) []resources.Resource {
	whole := resources.Collection(apiextensions.NewKind(namesOf(d, v.Name)))
	all := []resources.Resource{whole}
	add := func(name string, gvk schema.GroupVersionKind) {
		part := whole
		part.Subresource, part.GVK, part.Verbs = name, gvk, []string{resources.Get, resources.Patch, resources.Update}
		all = append(all, part)
	}
	if v.Subresources != nil && v.Subresources.Status != nil {
		add(resources.Status, whole.GVK)
	}
	if v.Subresources != nil && v.Subresources.Scale != nil {
		add(resources.Scale, autoscalingv1.SchemeGroupVersion.WithKind("Scale"))
	}
	return all
}

func namesOf(d *apiextensions.Definition, version string) kind.Names {
	accepted := d.Status.AcceptedNames
	return kind.Names{
		GVK:    schema.GroupVersionKind{Group: d.Spec.Group, Version: version, Kind: d.Spec.Names.Kind},
		Plural: d.Spec.Names.Plural, Singular: accepted.Singular, ShortNames: accepted.ShortNames, Categories: accepted.Categories,
		Namespaced: d.Spec.Scope == apiextensionsv1.NamespaceScoped,
	}
}
