package disruption

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/projections/view"
	"wake/schemas"
	"wake/schemas/apiextensions"
)

var deploymentKind = schema.GroupKind{Group: appsv1.GroupName, Kind: "Deployment"}

// controllerOf finds an object's controller, or nil.
func controllerOf(v *view.View, obj metav1.Object) *view.Any {
	ref := metav1.GetControllerOfNoCopy(obj)
	if ref == nil {
		return nil
	}
	gk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
	k := schemas.Builtin.ByKind(gk)
	if k == nil {
		k = v.CustomKind(gk)
	}
	if k == nil {
		return nil
	}
	if entry := v.Lookup(k.Subject(obj.GetNamespace(), ref.Name)); entry != nil && entry.Object.GetUID() == ref.UID {
		return entry
	}
	return nil
}

// replicasOf is how many pods a workload asks for, if it has a scale.
func replicasOf(v *view.View, workload *view.Any) (int32, bool) {
	if workload == nil {
		return 0, false
	}
	switch obj := workload.Object.(type) {
	case *appsv1.Deployment:
		return *obj.Spec.Replicas, true
	case *appsv1.ReplicaSet:
		return *obj.Spec.Replicas, true
	case *appsv1.StatefulSet:
		return *obj.Spec.Replicas, true
	case *unstructured.Unstructured:
		if d, ok := view.Get(v, apiextensions.CustomResourceDefinitions, "", workload.Subject.Resource); ok {
			return customReplicas(d.Object, obj)
		}
	}
	return 0, false
}

func customReplicas(d *apiextensions.Definition, obj *unstructured.Unstructured) (int32, bool) {
	for _, version := range d.Spec.Versions {
		if sub := version.Subresources; version.Name == obj.GroupVersionKind().Version && sub != nil && sub.Scale != nil {
			replicas, found, _ := unstructured.NestedInt64(obj.Object, strings.Split(strings.TrimPrefix(sub.Scale.SpecReplicasPath, "."), ".")...)
			return int32(replicas), found // a scale's validation keeps it in range
		}
	}
	return 0, false
}
