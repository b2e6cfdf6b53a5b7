package registry

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"wake/schemas/kind"
)

// Part is a subresource that reads the whole object and writes only a part of it.
type Part struct{ whole *Collection }

// Status is the kind's status subresource. The kind must have one.
func (c *Collection) Status() *Part { return c.part(c.kind.PrepareStatus, c.kind.ValidateStatus) }

func (c *Collection) part(prepare func(obj, old kind.Object), validate func(obj, old kind.Object) field.ErrorList) *Part {
	generic := *c.Store
	generic.UpdateStrategy = partStrategy{c.UpdateStrategy.(strategy), prepare, validate}
	return &Part{&Collection{Store: &generic, kind: c.kind, backend: c.backend}}
}

// New implements rest.Updater.
func (p *Part) New() runtime.Object { return p.whole.New() }

// Get implements rest.Getter.
func (p *Part) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	return p.whole.Get(ctx, name, options)
}

// Update implements rest.Updater. It never creates the object, even for a server-side apply.
func (p *Part) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc, validateUpdate rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions) (runtime.Object, bool, error) {
	return p.whole.Update(ctx, name, info, validateCreate, validateUpdate, false, options)
}

// ConvertToTable implements rest.TableConvertor.
func (p *Part) ConvertToTable(ctx context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	return p.whole.ConvertToTable(ctx, obj, options)
}

type partStrategy struct {
	strategy
	prepare  func(obj, old kind.Object)
	validate func(obj, old kind.Object) field.ErrorList
}

func (partStrategy) AllowCreateOnUpdate(context.Context) bool { return false }

// WarningsOnUpdate speaks only if the part is in the spec, and has changed.
func (s partStrategy) WarningsOnUpdate(ctx context.Context, obj, old runtime.Object) []string {
	if obj.(kind.Object).GetGeneration() == old.(kind.Object).GetGeneration() {
		return nil
	}
	return s.WarningsOnCreate(ctx, obj)
}

func (s partStrategy) PrepareForUpdate(_ context.Context, obj, old runtime.Object) {
	s.prepare(untyped(obj), untyped(old))
}

func (s partStrategy) ValidateUpdate(_ context.Context, o, before runtime.Object) field.ErrorList {
	obj, old := o.(kind.Object), before.(kind.Object)
	return s.unreported(obj, old, s.validate(obj, old))
}
