package apps

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/podspec"
)

// checkReplicated checks the selector and template of a workload whose pods run until they are replaced.
func checkReplicated(spec check.Field, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	f := spec.Child("selector")
	checkSelector(f, selector)
	if selector == nil {
		f.Required("")
	}
	if matcher, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		f.Invalid(selector, "is not a valid label selector")
	} else {
		checkLastingTemplate(spec.Child("template"), matcher, template)
	}
}

func checkSelector(f check.Field, selector *metav1.LabelSelector) {
	f.Selector(selector)
	if selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		f.Invalid(selector, "an empty selector would own every pod of the namespace")
	}
}

// checkLastingTemplate takes a nil matcher for a selector that cannot be read.
func checkLastingTemplate(f check.Field, matcher labels.Selector, template *corev1.PodTemplateSpec) {
	if matcher != nil && !matcher.Matches(labels.Set(template.Labels)) {
		f.Child("metadata", "labels").Invalid(template.Labels, "`selector` does not match template `labels`")
	}
	podspec.CheckTemplate(f, template)
	check.OneOf(f.Child("spec", "restartPolicy"), template.Spec.RestartPolicy, corev1.RestartPolicyAlways)
	f.Child("spec", "activeDeadlineSeconds").ForbiddenIf(template.Spec.ActiveDeadlineSeconds != nil,
		"may not be set for pods that are replaced when they end")
}

func validateReplicaSet(rs *appsv1.ReplicaSet) field.ErrorList {
	f := check.Namespaced(&rs.ObjectMeta, apivalidation.NameIsDNSSubdomain).Child("spec")
	check.NotNegative(f.Child("replicas"), ptr.Deref(rs.Spec.Replicas, 0))
	check.NotNegative(f.Child("minReadySeconds"), rs.Spec.MinReadySeconds)
	checkReplicated(f, rs.Spec.Selector, &rs.Spec.Template)
	return f.Faults()
}

func validateReplicaSetUpdate(rs, old *appsv1.ReplicaSet) field.ErrorList {
	root := check.Update(&rs.ObjectMeta, &old.ObjectMeta, validateReplicaSet(rs)...)
	root.Child("spec", "selector").Immutable(rs.Spec.Selector, old.Spec.Selector)
	return root.Faults()
}

func validateReplicaSetStatus(rs, old *appsv1.ReplicaSet) field.ErrorList {
	f, s := check.Update(&rs.ObjectMeta, &old.ObjectMeta).Child("status"), &rs.Status
	check.NotNegative(f.Child("observedGeneration"), s.ObservedGeneration)
	checkCounts(f, s.Replicas, s.ReadyReplicas, s.AvailableReplicas)
	checkShare(f.Child("fullyLabeledReplicas"), s.FullyLabeledReplicas, s.Replicas, "replicas")
	return f.Faults()
}

func checkCounts(status check.Field, replicas, ready, available int32) {
	check.NotNegative(status.Child("replicas"), replicas)
	checkShare(status.Child("readyReplicas"), ready, replicas, "replicas")
	checkShare(status.Child("availableReplicas"), available, min(ready, replicas), "readyReplicas or replicas")
}

// checkShare checks a count of some of the pods that another field counts.
func checkShare(f check.Field, part, whole int32, wholeName string) {
	check.NotNegative(f, part)
	if part > whole {
		f.Invalid(part, "cannot be greater than "+wholeName)
	}
}

func validateDeployment(d *appsv1.Deployment) field.ErrorList {
	f, spec := check.Namespaced(&d.ObjectMeta, apivalidation.NameIsDNSSubdomain).Child("spec"), &d.Spec
	check.NotNegative(f.Child("replicas"), ptr.Deref(spec.Replicas, 0))
	check.NotNegative(f.Child("minReadySeconds"), spec.MinReadySeconds)
	check.NotNegative(f.Child("revisionHistoryLimit"), ptr.Deref(spec.RevisionHistoryLimit, 0))
	if deadline := spec.ProgressDeadlineSeconds; deadline != nil && (*deadline < 0 || *deadline <= spec.MinReadySeconds) {
		f.Child("progressDeadlineSeconds").Invalid(*deadline, "must be greater than minReadySeconds")
	}
	checkReplicated(f, spec.Selector, &spec.Template)
	checkStrategy(f.Child("strategy"), spec.Strategy)
	return f.Faults()
}

func checkStrategy(f check.Field, s appsv1.DeploymentStrategy) {
	known := check.OneOf(f, s.Type, appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType)
	if !known || s.RollingUpdate == nil {
		return
	}
	f = f.Child("rollingUpdate")
	if s.Type == appsv1.RecreateDeploymentStrategyType {
		f.Forbidden("may not be specified when strategy `type` is 'Recreate'")
		return
	}
	limit := ptr.Deref(s.RollingUpdate.MaxUnavailable, intstr.IntOrString{})
	unavailable := checkPortion(f.Child("maxUnavailable"), limit)
	surge := checkCountOrPercent(f.Child("maxSurge"), ptr.Deref(s.RollingUpdate.MaxSurge, intstr.IntOrString{}))
	if unavailable == 0 && surge == 0 {
		f.Child("maxUnavailable").Invalid(limit, "may not be 0 when `maxSurge` is 0")
	}
}

// checkPortion is checkCountOrPercent for what cannot be more than all.
func checkPortion(f check.Field, value intstr.IntOrString) int {
	number := checkCountOrPercent(f, value)
	if strings.HasSuffix(value.StrVal, "%") && number > 100 {
		f.Invalid(value, "must not be greater than 100%")
	}
	return number
}

// checkCountOrPercent returns the number in value, without its unit.
func checkCountOrPercent(f check.Field, value intstr.IntOrString) int {
	if value.Type != intstr.String {
		check.NotNegative(f, value.IntVal)
	} else if f.Is(value.StrVal, validation.IsValidPercent) {
		value.StrVal = strings.TrimSuffix(value.StrVal, "%")
	}
	return value.IntValue()
}

func validateDeploymentUpdate(d, old *appsv1.Deployment) field.ErrorList {
	root := check.Update(&d.ObjectMeta, &old.ObjectMeta, validateDeployment(d)...)
	root.Child("spec", "selector").Immutable(d.Spec.Selector, old.Spec.Selector)
	return root.Faults()
}

func validateDeploymentStatus(d, old *appsv1.Deployment) field.ErrorList {
	f, s := check.Update(&d.ObjectMeta, &old.ObjectMeta).Child("status"), &d.Status
	check.NotNegative(f.Child("observedGeneration"), s.ObservedGeneration)
	check.NotNegative(f.Child("unavailableReplicas"), s.UnavailableReplicas)
	checkCounts(f, s.Replicas, s.ReadyReplicas, s.AvailableReplicas)
	checkShare(f.Child("updatedReplicas"), s.UpdatedReplicas, s.Replicas, "replicas")
	checkCollisions(f, s.CollisionCount, old.Status.CollisionCount)
	return f.Faults()
}

func checkCollisions(status check.Field, count, old *int32) {
	if collisions := ptr.Deref(count, 0); collisions < ptr.Deref(old, 0) {
		status.Child("collisionCount").Invalid(collisions, "cannot be decremented")
	}
}
