package disruption

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/projections/view"
	"wake/schemas"
)

var deploymentKind = schema.GroupKind{Group: appsv1.GroupName, Kind: "Deployment"}

// controllerOf finds an object's controller, or nil.
func controllerOf(v *view.View, obj metav1.Object) *view.Any {
	ref := metav1.GetControllerOfNoCopy(obj)
	if ref == nil {
		return nil
	}
	k := schemas.Builtin.ByKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind())
	if k == nil {
		return nil
	}
	if entry := v.Lookup(k.Subject(obj.GetNamespace(), ref.Name)); entry != nil && entry.Object.GetUID() == ref.UID {
		return entry
	}
	return nil
}

// replicasOf is how many pods a workload asks for, if it has a scale.
func replicasOf(_ *view.View, workload *view.Any) (int32, bool) {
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
	}
	return 0, false
}
