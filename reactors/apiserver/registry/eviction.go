package registry

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"

	"wake/schemas/core"
	"wake/schemas/kind"
)

// Evictions delete pods, and say in each that it was not its own fault. There are no disruption budgets to refuse one.
type Evictions struct{ pods *Collection }

// Evictions is the eviction subresource. The collection must be that of pods.
func (c *Collection) Evictions() Evictions { return Evictions{c} }

// New implements rest.NamedCreater.
func (Evictions) New() runtime.Object { return &policyv1.Eviction{} }

// Create implements rest.NamedCreater.
func (e Evictions) Create(ctx context.Context, name string, obj runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	eviction := obj.(*policyv1.Eviction)
	if eviction.Name != name {
		return nil, apierrors.NewBadRequest("the eviction's metadata.name must be the name of the pod in the URL")
	}
	deletion := *cmp.Or(eviction.DeleteOptions, &metav1.DeleteOptions{})
	if errs := metavalidation.ValidateDeleteOptions(&deletion); len(errs) > 0 {
		return nil, apierrors.NewInvalid(policyv1.SchemeGroupVersion.WithKind("Eviction").GroupKind(), name, errs)
	}
	// The first step checks the preconditions, and the commit that the pod has not changed since.
	only := deletion.Preconditions
	deletion.Preconditions, deletion.DryRun = nil, slices.Concat(deletion.DryRun, options.DryRun)
	err := e.pods.atomically(ctx, func(ctx context.Context) error {
		if err := validate(ctx, eviction); err != nil {
			return err
		}
		if _, err := e.pods.edit(ctx, name, only, deletion.DryRun, markEvicted); err != nil {
			return err
		}
		_, _, err := e.pods.Delete(ctx, name, rest.ValidateAllObjectFunc, &deletion)
		return err
	})
	return &metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusCreated}, err
}

func markEvicted(obj kind.Object) error {
	if pod := obj.(*corev1.Pod); pod.DeletionTimestamp == nil && !core.PodFinished(pod) {
		core.Disrupt(&pod.Status, pod.Generation, "EvictionByEvictionAPI", "evicted on request", time.Now())
	}
	return nil
}
