package custom

import (
	"context"
	"errors"
	"sync"

	internal "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"

	"wake/projections/view"
	"wake/reactors/apiserver/registry"
	"wake/reactors/apiserver/resources"
	"wake/reactors/apiserver/store"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
)

// Version is a custom kind in one of its versions.
type Version struct {
	// Kind converts objects as it encodes and decodes them, so either may call a webhook.
	Kind       *kind.Kind
	Collection *registry.Collection
	Served     bool
	// Deprecation is the warning for each request, if the version has one.
	Deprecation string

	types     types
	resources []resources.Resource
	// storage and managers are by subresource.
	storage  map[string]any
	managers map[string]func() (*managedfields.FieldManager, error)
}

func (k *Kind) newVersion(given apiextensionsv1.CustomResourceDefinitionVersion) (*Version, error) {
	v := &Version{
		Kind: k.storedAs(given.Name), Served: given.Served, Deprecation: k.deprecation(given),
		types: k.types(), resources: resourcesOf(k.definition, given),
		managers: map[string]func() (*managedfields.FieldManager, error){},
	}
	for _, r := range v.resources {
		v.managers[r.Subresource] = sync.OnceValues(func() (*managedfields.FieldManager, error) { return k.newFieldManager(r) })
	}
	s, err := k.schemas[given.Name]()
	if err != nil {
		return nil, err
	}
	var parts internal.CustomResourceSubresources
	if given.Subresources != nil {
		if err := apiextensionsv1.Convert_v1_CustomResourceSubresources_To_apiextensions_CustomResourceSubresources(given.Subresources, &parts, nil); err != nil {
			return nil, err
		}
	}
	gvk, accepted := v.Kind.GVK, k.definition.Status.AcceptedNames
	strategy := customresource.NewStrategy(v.types, v.Kind.Namespaced, gvk, s.whole, s.status, s.structure, parts.Status, parts.Scale, given.SelectableFields)
	stores, err := customresource.NewStorage(
		v.Kind.GVR().GroupResource(), schema.GroupResource{Group: gvk.Group, Resource: accepted.Singular}, gvk, gvk.GroupVersion().WithKind(accepted.ListKind),
		strategy, onStore(k.all.store, v.Kind), accepted.Categories, newTabler(given.AdditionalPrinterColumns), k.replicaPaths())
	if err != nil {
		return nil, err
	}
	if gatewayapi.Outline(k.definition.Name) == nil { // else its objects outlive any definition
		stores.CustomResource.BeginCreate = k.beginCreate
	}
	v.Collection = registry.CollectionOver(stores.CustomResource.Store, v.Kind, k.all.store)
	v.storage = map[string]any{
		"":               v.Collection,
		resources.Status: v.Collection.PartBy(customresource.NewStatusStrategy(strategy)),
		resources.Scale:  v.Collection.ScalesBy(stores.Scale),
	}
	return v, nil
}

// onStore puts the store where the library expects etcd.
func onStore(st *store.Store, k *kind.Kind) generic.RESTOptions {
	return generic.RESTOptions{
		ResourcePrefix: k.Resource(), EnableGarbageCollection: true,
		StorageConfig: &storagebackend.ConfigForResource{Config: storagebackend.Config{Codec: unstructured.UnstructuredJSONScheme}},
		Decorator: func(
			*storagebackend.ConfigForResource, string, func(runtime.Object) (string, error), func() runtime.Object, func() runtime.Object,
			storage.AttrFunc, storage.IndexerFuncs, *cache.Indexers,
		) (storage.Interface, factory.DestroyFunc, error) {
			return st.For(k), func() {}, nil
		},
	}
}

// beginCreate ties a creation to its definition, so that no object slips in after the clean-up has begun.
func (k *Kind) beginCreate(ctx context.Context, obj runtime.Object, _ *metav1.CreateOptions) (genericregistry.FinishFunc, error) {
	d, ok := view.Get(k.all.store.View(), definitions, "", k.definition.Name)
	if !ok || d.Object.UID != k.definition.UID || d.Marks.Deleting != 0 {
		return nil, apierrors.NewForbidden(schema.ParseGroupResource(k.definition.Name), obj.(kind.Object).GetName(),
			errors.New("create not allowed while custom resource definition is terminating"))
	}
	store.Guard(ctx, event.Guard{Subject: d.Subject, Version: d.Version})
	return func(context.Context, bool) {}, nil
}

// Storage is what stands behind one of the version's resources: something with some of package rest's interfaces.
func (v *Version) Storage(r resources.Resource) any { return v.storage[r.Subresource] }

// Describe tells a request's handler about the objects of one of the version's resources.
// The scope is one for built-in kinds until then, which for a Scale it mostly remains.
func (v *Version) Describe(r resources.Resource, scope *handlers.RequestScope, writes bool) (err error) {
	scope.EquivalentResourceMapper = v.types.kind.equivalents
	if t := v.types; r.Subresource != resources.Scale {
		scope.Serializer, scope.StandardSerializers = t, t.textual()
		scope.Creater, scope.Defaulter, scope.Convertor, scope.UnsafeConvertor = t, t, t, t
	}
	if writes {
		scope.FieldManager, err = v.managers[r.Subresource]()
	}
	return err
}

// Applier passes changes that come with no request through an admission chain to the collection.
func (v *Version) Applier(chain registry.Admission) *registry.Applier {
	t := v.types
	applier := v.Collection.Applier(chain, &handlers.RequestScope{Creater: t, Defaulter: t, Convertor: t, Typer: t, EquivalentResourceMapper: t.kind.equivalents})
	if _, ok := v.Resource(resources.Status); ok {
		applier.UseStatus(v.storage[resources.Status].(*registry.Part))
	}
	return applier
}
