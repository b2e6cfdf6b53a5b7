package custom

import (
	"fmt"
	"maps"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"wake/reactors/apiserver/resources"
)

// newStructure learns from the schemas how the kind's lists and maps merge.
func (k *Kind) newStructure() (managedfields.TypeConverter, error) {
	models := map[string]*spec.Schema{}
	for _, v := range k.definition.Spec.Versions {
		document, err := builder.BuildOpenAPIV3(k.definition, v.Name, builder.Options{})
		if err != nil {
			return nil, fmt.Errorf("describing version %s of %s: %w", v.Name, k.definition.Name, err)
		}
		maps.Copy(models, document.Components.Schemas)
	}
	return managedfields.NewTypeConverter(models, false)
}

func (k *Kind) newFieldManager(r resources.Resource) (*managedfields.FieldManager, error) {
	if r.Subresource == resources.Scale {
		return k.all.builtin.FieldManager(r)
	}
	structure, err := k.structure()
	if err != nil {
		return nil, err
	}
	// What a write to the resource cannot change, it must not come to own.
	fixed := fieldpath.NewSet(fieldpath.MakePathOrDie("status"))
	if r.Subresource == resources.Status {
		fixed = fieldpath.NewSet(fieldpath.MakePathOrDie("metadata"), fieldpath.MakePathOrDie("spec"))
	}
	ignored := map[fieldpath.APIVersion]*fieldpath.Set{}
	for _, v := range k.definition.Spec.Versions {
		if v.Subresources != nil && v.Subresources.Status != nil {
			ignored[fieldpath.APIVersion(k.apiVersion(v.Name))] = fixed
		}
	}
	t := k.types()
	return managedfields.NewDefaultCRDFieldManager(structure, t, t, t, r.GVK, r.GVK.GroupVersion(), r.Subresource, fieldpath.NewExcludeFilterSetMap(ignored))
}

// replicaPaths says where each version keeps the count that a Scale sets, if anywhere.
func (k *Kind) replicaPaths() managedfields.ResourcePathMappings {
	paths := managedfields.ResourcePathMappings{}
	for _, v := range k.definition.Spec.Versions {
		var path fieldpath.Path
		if v.Subresources != nil && v.Subresources.Scale != nil {
			for name := range strings.SplitSeq(strings.TrimPrefix(v.Subresources.Scale.SpecReplicasPath, "."), ".") {
				path = append(path, fieldpath.PathElement{FieldName: &name})
			}
		}
		paths[k.apiVersion(v.Name)] = path
	}
	return paths
}

func (k *Kind) apiVersion(version string) string {
	return schema.GroupVersion{Group: k.definition.Spec.Group, Version: version}.String()
}
