package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

// ValidatePodUpdate checks a changed pod. Little of a pod's spec may change, because its containers already run by it.
func ValidatePodUpdate(pod, old *corev1.Pod) field.ErrorList {
	root := check.Update(&pod.ObjectMeta, &old.ObjectMeta, inspectPod(pod).Faults()...)
	f, spec, was := root.Child("spec"), &pod.Spec, &old.Spec
	switch {
	case same(spec, was):
	case len(spec.Containers) != len(was.Containers):
		f.Child("containers").Forbidden("pod updates may not add or remove containers")
	case len(spec.InitContainers) != len(was.InitContainers):
		f.Child("initContainers").Forbidden("pod updates may not add or remove containers")
	default:
		checkDeadlineShrinks(f.Child("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds, was.ActiveDeadlineSeconds)
		checkTolerationsGrow(f.Child("tolerations"), spec.Tolerations, was.Tolerations)
		for i, gate := range spec.SchedulingGates {
			f.Child("schedulingGates").Index(i).Child("name").ForbiddenIf(!slices.Contains(was.SchedulingGates, gate),
				"a scheduling gate may be removed, but not added")
		}
		if len(was.SchedulingGates) > 0 {
			checkPlacementNarrows(f, spec, was)
		}
		if gated := len(was.SchedulingGates) > 0; !same(fixedPart(spec, gated), fixedPart(was, gated)) {
			f.Forbidden("pod updates may not change fields other than the containers' images, `activeDeadlineSeconds`, " +
				"`tolerations` (additions only) and `schedulingGates` (removals only); delete the pod and create it again")
		}
	}
	return root.Faults()
}

func same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

// fixedPart copies a spec without what an update may change.
func fixedPart(spec *corev1.PodSpec, gated bool) *corev1.PodSpec {
	spec = spec.DeepCopy()
	for c := range Containers(spec) {
		c.Image = ""
	}
	spec.ActiveDeadlineSeconds, spec.Tolerations, spec.SchedulingGates = nil, nil, nil
	if gated {
		affinity := ptr.Deref(spec.Affinity, corev1.Affinity{})
		affinity.NodeAffinity = nil
		spec.NodeSelector, spec.Affinity = nil, &affinity
	}
	return spec
}

func checkDeadlineShrinks(f check.Field, seconds, old *int64) {
	if old != nil && (seconds == nil || *seconds > *old) {
		f.Invalid(seconds, "may be lowered, but not raised or removed")
	}
}

func checkTolerationsGrow(f check.Field, tolerations, old []corev1.Toleration) {
	for _, was := range old {
		if !slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&was) }) {
			f.Forbidden("a toleration may be added, but of one that exists only tolerationSeconds may change")
			return
		}
	}
}

// checkPlacementNarrows lets whoever holds a scheduling gate rule out more nodes, but never fewer.
func checkPlacementNarrows(f check.Field, spec, old *corev1.PodSpec) {
	const why = "may only be added to"
	for key, was := range old.NodeSelector {
		if value, ok := spec.NodeSelector[key]; !ok || value != was {
			f.Child("nodeSelector").Invalid(spec.NodeSelector, why)
			break
		}
	}
	f = f.Child("affinity", "nodeAffinity", required, "nodeSelectorTerms")
	terms, oldTerms := requiredNodeTerms(spec), requiredNodeTerms(old)
	if len(oldTerms) > 0 && len(terms) != len(oldTerms) {
		f.Invalid(terms, "a term may not be added or removed")
		return
	}
	for i, was := range oldTerms {
		if !extends(terms[i].MatchExpressions, was.MatchExpressions) || !extends(terms[i].MatchFields, was.MatchFields) {
			f.Index(i).Invalid(terms[i], why)
		}
	}
}

func extends[T any](list, old []T) bool { return len(list) >= len(old) && same(list[:len(old)], old) }

func requiredNodeTerms(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return ptr.Deref(spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.NodeSelector{}).NodeSelectorTerms
}
