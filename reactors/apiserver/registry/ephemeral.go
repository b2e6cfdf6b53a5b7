package registry

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/kind"
	"wake/schemas/podspec"
)

// EphemeralContainers is the subresource of pods that is the only way to write spec.ephemeralContainers.
func (c *Collection) EphemeralContainers() *Part {
	keepAllElse := func(obj, old kind.Object) {
		pod, next := obj.(*corev1.Pod), old.(*corev1.Pod).DeepCopy()
		next.Spec.EphemeralContainers = pod.Spec.EphemeralContainers
		next.ResourceVersion, next.ManagedFields = pod.ResourceVersion, pod.ManagedFields
		*pod = *next
		c.kind.Default(pod)
		c.kind.PrepareUpdate(pod, old)
	}
	return c.part(keepAllElse, func(obj, old kind.Object) field.ErrorList {
		return podspec.ValidateEphemeralUpdate(obj.(*corev1.Pod), old.(*corev1.Pod))
	})
}
