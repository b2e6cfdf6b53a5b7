package registry

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"

	"wake/schemas/batch"
	"wake/schemas/check"
	"wake/schemas/kind"
)

// Allocator gives obj the unique values that it lacks, and reports those that it asks for but cannot have.
// old is nil for a creation.
type Allocator func(obj, old kind.Object) field.ErrorList

// strategy presents a kind's rules to Kubernetes' generic registry.
type strategy struct {
	runtime.ObjectTyper
	kind     *kind.Kind
	allocate Allocator
}

func (s strategy) NamespaceScoped() bool                         { return s.kind.Namespaced }
func (s strategy) AllowCreateOnUpdate(context.Context) bool      { return s.kind.CreateOnUpdate }
func (s strategy) AllowUnconditionalUpdate(context.Context) bool { return !s.kind.RequireVersion }
func (strategy) Canonicalize(runtime.Object)                     {}

func (strategy) GenerateName(base string) string { return names.SimpleNameGenerator.GenerateName(base) }

func (s strategy) PrepareForCreate(_ context.Context, obj runtime.Object) {
	s.kind.PrepareCreate(s.settle(obj))
}

func (s strategy) PrepareForUpdate(_ context.Context, obj, old runtime.Object) {
	s.kind.PrepareUpdate(s.settle(obj), untyped(old))
}

// settle defaults whatever mutating admission added.
func (s strategy) settle(o runtime.Object) kind.Object {
	obj := untyped(o)
	s.kind.Default(obj)
	return obj
}

// untyped clears apiVersion and kind. They come and go as an object passes through the handlers, and would make an
// update that changes nothing look like one that does.
func untyped(obj runtime.Object) kind.Object {
	obj.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return obj.(kind.Object)
}

func (s strategy) Validate(_ context.Context, o runtime.Object) field.ErrorList {
	obj := o.(kind.Object)
	return s.allocateAndValidate(obj, nil, func() field.ErrorList { return s.kind.Validate(obj) })
}

func (s strategy) ValidateUpdate(_ context.Context, o, before runtime.Object) field.ErrorList {
	obj, old := o.(kind.Object), before.(kind.Object)
	return s.unreported(obj, old, s.allocateAndValidate(obj, old, func() field.ErrorList { return s.kind.ValidateUpdate(obj, old) }))
}

// unreported drops repeated faults, and those in the metadata that the generic registry finds in any update by itself.
func (s strategy) unreported(obj, old kind.Object, faults field.ErrorList) field.ErrorList {
	if len(faults) == 0 {
		return nil
	}
	metadata, reported := field.NewPath("metadata"), map[string]bool{}
	for _, fault := range slices.Concat(
		validation.ValidateObjectMetaAccessor(obj, s.kind.Namespaced, check.AnySegment, metadata),
		validation.ValidateObjectMetaAccessorUpdate(obj, old, metadata),
	) {
		reported[fault.Error()] = true
	}
	return slices.DeleteFunc(faults, func(fault *field.Error) bool {
		repeated := reported[fault.Error()]
		reported[fault.Error()] = true
		return repeated
	})
}

// allocateAndValidate allocates first, since a valid object has its values. But a refused allocation is reported
// last, since in an invalid object it is most likely an echo of the real mistake.
func (s strategy) allocateAndValidate(obj, old kind.Object, validate func() field.ErrorList) field.ErrorList {
	var refused field.ErrorList
	if s.allocate != nil {
		refused = s.allocate(obj, old)
	}
	if invalid := validate(); len(invalid) > 0 {
		return invalid
	}
	return refused
}

func (s strategy) WarningsOnCreate(ctx context.Context, obj runtime.Object) []string {
	if byReactor(ctx) {
		return nil
	}
	return s.kind.Warn(obj.(kind.Object))
}

// WarningsOnUpdate is silent if the generation shows that the spec, which is what warnings are about, is unchanged.
func (s strategy) WarningsOnUpdate(ctx context.Context, obj, old runtime.Object) []string {
	if generation := obj.(kind.Object).GetGeneration(); generation != 0 && generation == old.(kind.Object).GetGeneration() {
		return nil
	}
	return s.WarningsOnCreate(ctx, obj)
}

func (s strategy) CheckGracefulDelete(_ context.Context, obj runtime.Object, options *metav1.DeleteOptions) bool {
	if s.kind.GracePeriod == nil {
		return false
	}
	options.GracePeriodSeconds = new(s.kind.GracePeriod(obj.(kind.Object), options.GracePeriodSeconds))
	return true
}

// DefaultGarbageCollectionPolicy keeps propagation finalizers off what no reactor sees, as none would remove them.
// A Job's pods outlive it unless the request says otherwise, as kubectl's and Helm's do.
func (s strategy) DefaultGarbageCollectionPolicy(context.Context) rest.GarbageCollectionPolicy {
	if s.kind.Unviewed {
		return rest.Unsupported
	}
	if s.kind == batch.Jobs.Kind {
		return rest.OrphanDependents
	}
	return rest.DeleteDependents
}
