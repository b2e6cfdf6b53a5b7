package podspec

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
)

// Ephemeral yields a spec's ephemeral containers.
func Ephemeral(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for i := range spec.EphemeralContainers {
			if !yield((*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon)) {
				return
			}
		}
	}
}

// AllContainers yields what Containers does, and then the ephemeral containers.
func AllContainers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for c := range Containers(spec) {
			if !yield(c) {
				return
			}
		}
		Ephemeral(spec)(yield)
	}
}

// Named finds a container of any sort, or gives nil.
func Named(spec *corev1.PodSpec, name string) *corev1.Container {
	for c := range AllContainers(spec) {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// ValidateEphemeralUpdate checks a write to the ephemeralcontainers subresource, which may only add.
func ValidateEphemeralUpdate(pod, old *corev1.Pod) field.ErrorList {
	root := check.Update(&pod.ObjectMeta, &old.ObjectMeta, inspectPod(pod).Faults()...)
	for _, was := range old.Spec.EphemeralContainers {
		kept := slices.ContainsFunc(pod.Spec.EphemeralContainers, func(c corev1.EphemeralContainer) bool { return same(c, was) })
		root.Child("spec", "ephemeralContainers").ForbiddenIf(!kept, "the ephemeral container "+was.Name+" may not be changed or removed")
	}
	return root.Faults()
}

// checkEphemeral is given the names of the pod's other containers.
func (in *inspection) checkEphemeral(list check.Field, others sets.Set[string]) {
	const why = "cannot be set for an ephemeral container"
	names := others.Clone()
	for i := range in.spec.EphemeralContainers {
		f, c := list.Index(i), &in.spec.EphemeralContainers[i]
		in.checkContainer(f, (*corev1.Container)(&c.EphemeralContainerCommon), names)
		if target := c.TargetContainerName; target != "" && !others.Has(target) {
			f.Child("targetContainerName").NotFound(target)
		}
		// It joins a pod whose place, ports and readiness are settled, and must change none of them.
		for _, name := range setFields(&c.EphemeralContainerCommon) {
			switch name {
			case "ports", "resources", "resizePolicy", "restartPolicy", "restartPolicyRules", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle":
				f.Child(name).Forbidden(why)
			}
		}
		for j, mount := range c.VolumeMounts {
			f.Child("volumeMounts").Index(j).Child("subPath").ForbiddenIf(mount.SubPath != "", why)
			f.Child("volumeMounts").Index(j).Child("subPathExpr").ForbiddenIf(mount.SubPathExpr != "", why)
		}
	}
}
