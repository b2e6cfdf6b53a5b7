package registry

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"

	"wake/schemas/apiextensions"
	"wake/schemas/kind"
)

// CollectionOver serves a custom kind, whose rules are in a generic registry already.
func CollectionOver(generic *genericregistry.Store, k *kind.Kind, backend Backend) *Collection {
	return &Collection{Store: generic, kind: k, backend: backend}
}

// PartBy gives a subresource that writes what a strategy lets it.
func (c *Collection) PartBy(strategy rest.RESTUpdateStrategy) *Part {
	generic, whole := *c.Store, *c
	generic.UpdateStrategy, whole.Store = strategy, &generic
	return &Part{&whole}
}

// CustomScales is a custom kind's scale subresource.
type CustomScales struct {
	rest.Patcher
	rest.TableConvertor
	parent *Collection
}

// ScalesBy makes each write to the collection's scale subresource one commit.
func (c *Collection) ScalesBy(scales rest.Patcher) CustomScales {
	return CustomScales{scales, Scales{}, c}
}

// Update implements rest.Updater.
func (s CustomScales) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc, validateUpdate rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions) (out runtime.Object, _ bool, err error) {
	err = s.parent.atomically(ctx, func(ctx context.Context) (err error) {
		out, _, err = s.Patcher.Update(ctx, name, info, validateCreate, validateUpdate, false, options)
		return err
	})
	return out, false, err
}

// deleteDefinition only marks a definition as terminating, with a finalizer that holds it until its objects have gone.
func (c *Collection) deleteDefinition(ctx context.Context, name string, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, bool, error) {
	obj, err := c.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, false, err
	}
	if obj.(kind.Object).GetDeletionTimestamp() != nil {
		return c.Store.Delete(ctx, name, validate, options)
	}
	obj, err = c.edit(ctx, name, options.Preconditions, options.DryRun, func(obj kind.Object) error {
		if err := validate(ctx, obj); err != nil {
			return err
		}
		apiextensions.Terminate(obj.(*apiextensions.Definition), time.Now())
		obj.SetFinalizers(withPropagation(obj.GetFinalizers(), options.PropagationPolicy))
		return nil
	})
	return obj, false, err
}

// UseStatus gives the applier of a custom kind the part through which it writes a status.
func (a *Applier) UseStatus(status *Part) { a.status = status }
