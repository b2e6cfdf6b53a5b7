package scheme

import (
	"sync"

	extensions "k8s.io/apiextensions-apiserver/pkg/client/applyconfiguration"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"wake/reactors/apiserver/resources"
	"wake/schemas/apiextensions"
)

// FieldManager records who set which field in writes to a resource, and merges server-side applies.
func (s *Scheme) FieldManager(r resources.Resource) (*managedfields.FieldManager, error) {
	// What is never stored has no published structure, and has no lists to merge by key either.
	structure := managedfields.NewDeducedTypeConverter()
	if r.IsCollection() || r.HoldsStored() {
		structure = s.structure
	}
	if r.Stored == apiextensions.CustomResourceDefinitions.Kind { // client-go does not know this one
		structure = lazyStructure(sync.OnceValue(func() managedfields.TypeConverter { return extensions.NewTypeConverter(s.Scheme) }))
	}
	var ignored map[fieldpath.APIVersion]fieldpath.Filter
	if name := resetField(r); name != "" {
		ignored = map[fieldpath.APIVersion]fieldpath.Filter{
			fieldpath.APIVersion(r.GVK.GroupVersion().String()): fieldpath.NewExcludeSetFilter(fieldpath.NewSet(fieldpath.MakePathOrDie(name))),
		}
	}
	return managedfields.NewDefaultFieldManager(structure, s, s, s, r.GVK, r.Hub(), r.Subresource, ignored)
}

// resetField is the part of an object that a write to the resource cannot change, and so must not come to own.
func resetField(r resources.Resource) string {
	switch {
	case r.Subresource == resources.Status:
		return "spec"
	case r.Subresource == resources.Finalize, r.Subresource == resources.Ephemeral, r.IsCollection() && r.Stored.PrepareStatus != nil:
		return "status"
	default:
		return ""
	}
}

// lazyStructure knows how each built-in type's lists and maps merge. Parsing that takes longer than all the rest of
// the server's start, so it waits for the first client that writes.
type lazyStructure func() managedfields.TypeConverter

func newStructure(s *runtime.Scheme) lazyStructure {
	return sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(s) })
}

func (l lazyStructure) ObjectToTyped(obj runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	return l().ObjectToTyped(obj, options...)
}

func (l lazyStructure) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	return l().TypedToObject(value)
}
