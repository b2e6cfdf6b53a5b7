package registry

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"wake/schemas/kind"
)

// deleteNamespace only marks a namespace as Terminating. It goes when its contents have gone, which is when the
// last of spec.finalizers is removed.
func (c *Collection) deleteNamespace(ctx context.Context, name string, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, bool, error) {
	obj, err := c.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, false, err
	}
	if ns := obj.(*corev1.Namespace); ns.DeletionTimestamp != nil && len(ns.Spec.Finalizers) == 0 {
		return c.Store.Delete(ctx, name, validate, options)
	}
	obj, err = c.edit(ctx, name, options.Preconditions, options.DryRun, func(obj kind.Object) error {
		if err := validate(ctx, obj); err != nil {
			return err
		}
		if ns := obj.(*corev1.Namespace); ns.DeletionTimestamp == nil {
			ns.DeletionTimestamp, ns.Status.Phase = new(metav1.Now()), corev1.NamespaceTerminating
			ns.Finalizers = withPropagation(ns.Finalizers, options.PropagationPolicy)
		}
		return nil
	})
	return obj, false, err
}

// withPropagation asks the garbage collector to treat an object's dependents as the policy says.
func withPropagation(finalizers []string, policy *metav1.DeletionPropagation) []string {
	if policy == nil {
		return finalizers
	}
	finalizers = slices.DeleteFunc(finalizers, func(name string) bool {
		return name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
	})
	switch *policy {
	case metav1.DeletePropagationOrphan:
		return append(finalizers, metav1.FinalizerOrphanDependents)
	case metav1.DeletePropagationForeground:
		return append(finalizers, metav1.FinalizerDeleteDependents)
	default:
		return finalizers
	}
}

func namespaceFinalized(_ context.Context, _ string, obj, _ runtime.Object) bool {
	return len(obj.(*corev1.Namespace).Spec.Finalizers) == 0
}

// Finalizers is the finalize subresource of namespaces, the only way to write spec.finalizers.
func (c *Collection) Finalizers() *Part {
	keepStatus := func(obj, old kind.Object) { obj.(*corev1.Namespace).Status = old.(*corev1.Namespace).Status }
	return c.part(keepStatus, func(obj, _ kind.Object) (errs field.ErrorList) {
		for i, name := range obj.(*corev1.Namespace).Spec.Finalizers {
			path := field.NewPath("spec", "finalizers").Index(i)
			errs = append(errs, apivalidation.ValidateFinalizerName(string(name), path)...)
			if name != corev1.FinalizerKubernetes && !strings.Contains(string(name), "/") {
				errs = append(errs, field.Invalid(path, name, "must have a domain, as in example.com/cleanup"))
			}
		}
		return errs
	})
}
