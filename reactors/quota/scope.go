package quota

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/kind"
	"wake/schemas/podspec"
)

type requirement = corev1.ScopedResourceSelectorRequirement

// covers reports whether an object is within all of a quota's scopes.
func covers(q *corev1.ResourceQuota, obj kind.Object) bool {
	for _, scope := range q.Spec.Scopes {
		if !meets(obj, requirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists}) {
			return false
		}
	}
	return q.Spec.ScopeSelector == nil ||
		!slices.ContainsFunc(q.Spec.ScopeSelector.MatchExpressions, func(r requirement) bool { return !meets(obj, r) })
}

func meets(obj kind.Object, r requirement) bool {
	switch obj := obj.(type) {
	case *corev1.Pod:
		return podMeets(obj, r)
	case *corev1.PersistentVolumeClaim:
		return r.ScopeName == corev1.ResourceQuotaScopeVolumeAttributesClass && selects(r, ptr.Deref(obj.Spec.VolumeAttributesClassName, ""))
	}
	return false
}

func podMeets(pod *corev1.Pod, r requirement) bool {
	switch r.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return pod.Spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return pod.Spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopeBestEffort:
		return podspec.QOSClass(&pod.Spec) == corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return podspec.QOSClass(&pod.Spec) != corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopePriorityClass:
		return selects(r, pod.Spec.PriorityClassName)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return looksAbroad(pod.Spec.Affinity)
	default:
		return false
	}
}

// selects applies a requirement to the name of a class, which is empty if the object has none.
func selects(r requirement, class string) bool {
	switch listed := class != "" && slices.Contains(r.Values, class); r.Operator {
	case corev1.ScopeSelectorOpIn:
		return listed
	case corev1.ScopeSelectorOpNotIn:
		return !listed
	case corev1.ScopeSelectorOpExists:
		return class != ""
	default:
		return class == ""
	}
}

// looksAbroad reports whether any rule about other pods names or selects namespaces.
func looksAbroad(affinity *corev1.Affinity) bool {
	if affinity == nil {
		return false
	}
	near, apart := ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{}), ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{})
	terms := slices.Concat(near.RequiredDuringSchedulingIgnoredDuringExecution, apart.RequiredDuringSchedulingIgnoredDuringExecution)
	for _, weighted := range slices.Concat(near.PreferredDuringSchedulingIgnoredDuringExecution, apart.PreferredDuringSchedulingIgnoredDuringExecution) {
		terms = append(terms, weighted.PodAffinityTerm)
	}
	return slices.ContainsFunc(terms, func(t corev1.PodAffinityTerm) bool { return len(t.Namespaces) > 0 || t.NamespaceSelector != nil })
}

// Undeclared says which of a pod's containers leave out cpu or memory that the quota bounds, and so would use it for free.
// It gives "" if none does.
func Undeclared(q *corev1.ResourceQuota, pod *corev1.Pod) string {
	if !covers(q, pod) || podresource.IsPodLevelResourcesSet(pod) {
		return ""
	}
	var gaps []string
	for _, bounded := range check.Keys(q.Spec.Hard) {
		text, limit := strings.CutPrefix(strings.TrimPrefix(string(bounded), requestsPrefix), core.LimitsPrefix)
		name := corev1.ResourceName(text)
		if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
			continue
		}
		var silent []string
		for c := range podspec.Containers(&pod.Spec) {
			declared := c.Resources.Requests
			if limit {
				declared = c.Resources.Limits
			}
			if _, ok := declared[name]; !ok {
				silent = append(silent, c.Name)
			}
		}
		if slices.Sort(silent); len(silent) > 0 {
			gaps = append(gaps, fmt.Sprintf("%s for: %s", bounded, strings.Join(silent, ",")))
		}
	}
	return strings.Join(gaps, "; ")
}
