package autoscaler

import (
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas"
	"wake/schemas/apiextensions"
	"wake/schemas/apps"
	"wake/schemas/autoscaling"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// target is an object as its scale subresource shows it.
type target struct {
	*view.Any
	replicas int32
	// selector is nil if a custom object gives none.
	selector labels.Selector
	// path leads to a custom object's replicas.
	path []string
}

func mayScale(k *kind.Kind) bool {
	return k.Custom || k == apps.Deployments.Kind || k == apps.ReplicaSets.Kind || k == apps.StatefulSets.Kind
}

// lastScaled is the last event that may have changed an object's replicas.
func lastScaled(entry *view.Any) event.Seq {
	if entry.Kind.Custom {
		return entry.Marks.Spec
	}
	return entry.Marks.Scale
}

func targetOf(v *view.View, a *autoscaling.Autoscaler) (*target, error) {
	gk, name := autoscaling.TargetKind(a), a.Spec.ScaleTargetRef.Name
	k := schemas.Builtin.ByKind(gk)
	if k == nil {
		k = v.CustomKind(gk)
	}
	switch {
	case k == nil:
		return nil, fmt.Errorf("there is no kind %s", gk)
	case !mayScale(k) || !k.Namespaced:
		return nil, fmt.Errorf("%s has no scale subresource in a namespace", k.Resource())
	}
	t := &target{Any: v.Lookup(k.Subject(a.Namespace, name))}
	if t.Any == nil || t.Marks.Deleting != 0 {
		return nil, fmt.Errorf("%s %q not found", k.Resource(), name)
	}
	if custom, ok := t.Object.(*unstructured.Unstructured); ok {
		return t, t.readCustom(v, custom)
	}
	replicas, selector := scaleOf(t.Object)
	t.replicas = *replicas
	var err error
	t.selector, err = metav1.LabelSelectorAsSelector(selector)
	return t, err
}

func scaleOf(builtin kind.Object) (*int32, *metav1.LabelSelector) {
	switch obj := builtin.(type) {
	case *appsv1.Deployment:
		return obj.Spec.Replicas, obj.Spec.Selector
	case *appsv1.StatefulSet:
		return obj.Spec.Replicas, obj.Spec.Selector
	default:
		set := obj.(*appsv1.ReplicaSet)
		return set.Spec.Replicas, set.Spec.Selector
	}
}

// readCustom goes by the version in which the object is stored.
func (t *target) readCustom(v *view.View, obj *unstructured.Unstructured) error {
	definition, _ := view.Get(v, apiextensions.CustomResourceDefinitions, "", t.Subject.Resource) // it gave the kind
	for _, version := range definition.Object.Spec.Versions {
		if version.Name != obj.GroupVersionKind().Version || version.Subresources == nil || version.Subresources.Scale == nil {
			continue
		}
		scale := version.Subresources.Scale
		t.path = steps(scale.SpecReplicasPath)
		replicas, found, _ := unstructured.NestedInt64(obj.Object, t.path...)
		if !found {
			return fmt.Errorf("%s has no %s", t.name(), scale.SpecReplicasPath)
		}
		t.replicas = int32(replicas) // a scale's validation keeps it in range
		if scale.LabelSelectorPath != nil {
			text, _, _ := unstructured.NestedString(obj.Object, steps(*scale.LabelSelectorPath)...)
			if selector, err := labels.Parse(text); err == nil && !selector.Empty() {
				t.selector = selector
			}
		}
		return nil
	}
	return errors.New(t.Subject.Resource + " has no scale subresource in " + obj.GetAPIVersion())
}

func steps(path string) []string { return strings.Split(strings.TrimPrefix(path, "."), ".") }

func (t *target) name() string { return strings.ToLower(t.Kind.GVK.Kind) + "/" + t.Subject.Name }

// pods are those that carry the load, or are to.
func (t *target) pods(v *view.View) (pods []*corev1.Pod) {
	if t.selector == nil {
		return nil
	}
	for p := range view.Select(v, core.Pods, t.Subject.Namespace, t.selector) {
		if p.Object.DeletionTimestamp == nil && !core.PodFinished(p.Object) {
			pods = append(pods, p.Object)
		}
	}
	return pods
}

func (t *target) scale(replicas int32) loop.Change {
	obj := t.Object.DeepCopyObject().(kind.Object)
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		_ = unstructured.SetNestedField(custom.Object, int64(replicas), t.path...) // the field has just been read
	} else {
		wanted, _ := scaleOf(obj)
		*wanted = replicas
	}
	return loop.Update(kind.Of[kind.Object]{Kind: t.Kind}, obj)
}
