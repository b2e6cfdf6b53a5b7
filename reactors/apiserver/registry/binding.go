package registry

import (
	"context"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"wake/schemas/kind"
)

// Bindings puts pods on nodes.
type Bindings struct{ pods *Collection }

// Bindings is the binding subresource. The collection must be that of pods.
func (c *Collection) Bindings() Bindings { return Bindings{c} }

// New implements rest.NamedCreater.
func (Bindings) New() runtime.Object { return &corev1.Binding{} }

// PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate keeps a binding's uid, which says which pod is meant.
func (Bindings) PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate() bool { return true }

// Create implements rest.NamedCreater.
func (b Bindings) Create(ctx context.Context, name string, obj runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	binding := obj.(*corev1.Binding)
	if binding.Name != name {
		return nil, apierrors.NewBadRequest("the binding's metadata.name must be the name of the pod in the URL")
	}
	if errs := validateBinding(binding); len(errs) > 0 {
		return nil, apierrors.NewInvalid(corev1.SchemeGroupVersion.WithKind("Binding").GroupKind(), name, errs)
	}
	err := b.pods.atomically(ctx, func(ctx context.Context) error {
		if err := validate(ctx, binding); err != nil {
			return err
		}
		_, err := b.pods.edit(ctx, name, identity(binding), options.DryRun, func(obj kind.Object) error {
			return b.bind(obj.(*corev1.Pod), binding)
		})
		return err
	})
	return &metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusCreated}, err
}

func validateBinding(binding *corev1.Binding) field.ErrorList {
	target, metadata := field.NewPath("target"), field.NewPath("metadata")
	errs := metavalidation.ValidateLabels(binding.Labels, metadata.Child("labels"))
	errs = append(errs, apivalidation.ValidateAnnotations(binding.Annotations, metadata.Child("annotations"))...)
	if binding.Target.Kind != "" && binding.Target.Kind != "Node" {
		errs = append(errs, field.NotSupported(target.Child("kind"), binding.Target.Kind, []string{"Node"}))
	}
	if binding.Target.Name == "" {
		return append(errs, field.Required(target.Child("name"), ""))
	}
	for _, problem := range apivalidation.NameIsDNSSubdomain(binding.Target.Name, false) {
		errs = append(errs, field.Invalid(target.Child("name"), binding.Target.Name, problem))
	}
	return errs
}

func (b Bindings) bind(pod *corev1.Pod, binding *corev1.Binding) error {
	switch {
	case pod.DeletionTimestamp != nil:
		return b.pods.conflict(pod.Name, "pod %s is being deleted", pod.Name)
	case pod.Spec.NodeName != "":
		return b.pods.conflict(pod.Name, "pod %s is already assigned to node %q", pod.Name, pod.Spec.NodeName)
	case len(pod.Spec.SchedulingGates) > 0:
		return b.pods.conflict(pod.Name, "pod %s still has .spec.schedulingGates", pod.Name)
	}
	pod.Spec.NodeName, pod.Status.NominatedNodeName = binding.Target.Name, ""
	pod.Labels, pod.Annotations = overlay(pod.Labels, binding.Labels), overlay(pod.Annotations, binding.Annotations)
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(),
	})
	return nil
}

func overlay(base, more map[string]string) map[string]string {
	if base == nil {
		return more
	}
	maps.Copy(base, more)
	return base
}

// identity requires of the stored object the uid and resourceVersion that obj has, if it has them.
func identity(obj metav1.Object) *metav1.Preconditions {
	var only metav1.Preconditions
	if uid := obj.GetUID(); uid != "" {
		only.UID = &uid
	}
	if version := obj.GetResourceVersion(); version != "" {
		only.ResourceVersion = &version
	}
	return &only
}

// ByBody serves the older bindings resource, where only the body names the pod.
func (b Bindings) ByBody() rest.Creater { return bindingsByBody{b} }

type bindingsByBody struct{ Bindings }

func (b bindingsByBody) Create(ctx context.Context, obj runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	return b.Bindings.Create(ctx, obj.(*corev1.Binding).Name, obj, validate, options)
}
