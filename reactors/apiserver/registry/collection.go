// Package registry gives every kind the API's semantics for reads and writes, from nothing but its kind.Kind:
// preparation, validation, optimistic locking, graceful deletion and finalizers, and the subresources that write.
//
// Each write is one commit, however many steps it takes. It is run again if it loses a race, so it works on a copy
// of its input.
package registry

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	storageerrors "k8s.io/apiserver/pkg/storage/errors"
	"k8s.io/apiserver/pkg/util/dryrun"

	"wake/reactors/apiserver/scheme"
	"wake/reactors/apiserver/stack"
	"wake/reactors/apiserver/store"
	"wake/schemas/apiextensions"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// Backend keeps the objects.
type Backend interface {
	For(k *kind.Kind) storage.Interface
	Atomically(ctx context.Context, writes func(context.Context) error) error
}

// Collection is all the objects of one kind.
type Collection struct {
	*genericregistry.Store
	kind    *kind.Kind
	backend Backend
}

// NewCollection serves a kind from a backend. Only some kinds have an allocator; for the others it is nil.
func NewCollection(k *kind.Kind, backend Backend, s *scheme.Scheme, allocate Allocator) *Collection {
	rules := strategy{ObjectTyper: s, kind: k, allocate: allocate}
	prefix := "/" + k.Resource()
	generic := &genericregistry.Store{
		NewFunc:                   func() runtime.Object { return k.New() },
		NewListFunc:               k.NewList,
		DefaultQualifiedResource:  k.GVR().GroupResource(),
		SingularQualifiedResource: schema.GroupResource{Group: k.GVK.Group, Resource: strings.ToLower(k.GVK.Kind)},
		KeyRootFunc:               func(context.Context) string { return prefix },
		KeyFunc: func(ctx context.Context, name string) (string, error) {
			return genericregistry.NoNamespaceKeyFunc(ctx, prefix, name)
		},
		ObjectNameFunc: func(obj runtime.Object) (string, error) { return obj.(kind.Object).GetName(), nil },
		PredicateFunc:  predicate(k),

		CreateStrategy:          rules,
		UpdateStrategy:          rules,
		DeleteStrategy:          rules,
		TableConvertor:          tabler{k},
		EnableGarbageCollection: true,
		ReturnDeletedObject:     returnsDeleted(k),
		Storage: genericregistry.DryRunnableStorage{
			Storage: backend.For(k), Codec: s.Codecs.LegacyCodec(k.GVK.GroupVersion()),
		},
	}
	if k.Namespaced {
		generic.KeyRootFunc = func(ctx context.Context) string { return genericregistry.NamespaceKeyRootFunc(ctx, prefix) }
		generic.KeyFunc = func(ctx context.Context, name string) (string, error) {
			return genericregistry.NamespaceKeyFunc(ctx, prefix, name)
		}
	}
	if k == core.Namespaces.Kind {
		generic.ShouldDeleteDuringUpdate = namespaceFinalized
	}
	return &Collection{Store: generic, kind: k, backend: backend}
}

// returnsDeleted reports whether Kubernetes answers a deletion with the object, rather than with a Status.
func returnsDeleted(k *kind.Kind) bool {
	return k == core.Pods.Kind || k == core.Namespaces.Kind || k == core.Services.Kind || k == core.ServiceAccounts.Kind
}

func predicate(k *kind.Kind) func(labels.Selector, fields.Selector) storage.SelectionPredicate {
	var attributes storage.AttrFunc = func(o runtime.Object) (labels.Set, fields.Set, error) {
		obj := o.(kind.Object)
		set := k.Fields(obj)
		if set == nil {
			set = fields.Set{}
		}
		set["metadata.name"], set["metadata.namespace"] = obj.GetName(), obj.GetNamespace()
		return obj.GetLabels(), set, nil
	}
	return func(label labels.Selector, field fields.Selector) storage.SelectionPredicate {
		return storage.SelectionPredicate{Label: label, Field: field, GetAttrs: attributes}
	}
}

// Create implements rest.Creater.
func (c *Collection) Create(ctx context.Context, obj runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (out runtime.Object, err error) {
	err = c.atomically(ctx, func(ctx context.Context) (err error) {
		out, err = c.Store.Create(ctx, obj.DeepCopyObject(), validate, options)
		return err
	})
	return out, err
}

// Update implements rest.Updater.
func (c *Collection) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc, validateUpdate rest.ValidateObjectUpdateFunc, allowCreate bool, options *metav1.UpdateOptions) (out runtime.Object, created bool, err error) {
	stack.Reserve() // the handler calls this on a new goroutine
	err = c.atomically(ctx, func(ctx context.Context) (err error) {
		out, created, err = c.Store.Update(ctx, name, info, validateCreate, validateUpdate, allowCreate, options)
		return err
	})
	return out, created, err
}

// Delete implements rest.GracefulDeleter.
func (c *Collection) Delete(ctx context.Context, name string, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions) (out runtime.Object, gone bool, err error) {
	remove := c.Store.Delete
	switch c.kind {
	case core.Namespaces.Kind:
		remove = c.deleteNamespace
	case apiextensions.CustomResourceDefinitions.Kind:
		remove = c.deleteDefinition
	}
	err = c.atomically(ctx, func(ctx context.Context) (err error) {
		out, gone, err = remove(ctx, name, validate, options.DeepCopy())
		return err
	})
	return out, gone, err
}

// DeleteCollection implements rest.CollectionDeleter. Each object's deletion is a commit of its own.
func (c *Collection) DeleteCollection(ctx context.Context, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions, selection *metainternalversion.ListOptions) (runtime.Object, error) {
	list, err := c.List(ctx, selection)
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(obj runtime.Object) error {
		if _, _, err := c.Delete(ctx, obj.(kind.Object).GetName(), validate, options); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
	return list, err
}

// atomically commits writes together. A value that was free when it was allocated may be taken by the time that it is
// written, so that is tried again; a value that the client itself named is then refused by the allocator.
func (c *Collection) atomically(ctx context.Context, writes func(context.Context) error) (err error) {
	const tries = 8
	for range tries {
		err = c.backend.Atomically(ctx, writes)
		if _, taken := errors.AsType[*store.ClaimError](err); !taken {
			break
		}
	}
	return err
}

// edit changes a stored object in a way that no client could ask for directly, so the kind's rules do not apply.
func (c *Collection) edit(ctx context.Context, name string, only *metav1.Preconditions, dryRun []string, change func(kind.Object) error) (runtime.Object, error) {
	key, err := c.KeyFunc(ctx, name)
	if err != nil {
		return nil, err
	}
	var preconditions storage.Preconditions
	if only != nil {
		preconditions = storage.Preconditions{UID: only.UID, ResourceVersion: only.ResourceVersion}
	}
	out := c.New()
	update := storage.SimpleUpdate(func(obj runtime.Object) (runtime.Object, error) { return obj, change(obj.(kind.Object)) })
	if err := c.Storage.GuaranteedUpdate(ctx, key, out, false, &preconditions, update, dryrun.IsDryRun(dryRun), nil); err != nil {
		return nil, storageerrors.InterpretUpdateError(err, c.DefaultQualifiedResource, name)
	}
	return out, nil
}

func (c *Collection) conflict(name, format string, args ...any) error {
	return apierrors.NewConflict(c.DefaultQualifiedResource, name, fmt.Errorf(format, args...))
}
