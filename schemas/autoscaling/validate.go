package autoscaling

import (
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
)

// The longest stabilization window, and the longest period of a policy.
const (
	MaxWindowSeconds = 3600
	MaxPeriodSeconds = 1800
)

func validate(a *Autoscaler) field.ErrorList {
	spec := check.Namespaced(&a.ObjectMeta, apivalidation.NameIsDNSSubdomain).Child("spec")
	check.Positive(spec.Child("maxReplicas"), a.Spec.MaxReplicas)
	if least := a.Spec.MinReplicas; least != nil {
		check.Positive(spec.Child("minReplicas"), *least)
		if a.Spec.MaxReplicas < *least {
			spec.Child("maxReplicas").Invalid(a.Spec.MaxReplicas, "must be greater than or equal to minReplicas")
		}
		if *least == 0 && !slices.ContainsFunc(a.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool { return m.Object != nil || m.External != nil }) {
			spec.Child("metrics").Forbidden("without pods, only an Object or External metric could scale up again")
		}
	}
	checkReference(spec.Child("scaleTargetRef"), a.Spec.ScaleTargetRef, a.Spec.ScaleTargetRef.Kind != "ReplicationController")
	for i, m := range a.Spec.Metrics {
		checkMetric(spec.Child("metrics").Index(i), m)
	}
	if b := a.Spec.Behavior; b != nil {
		checkRules(spec.Child("behavior", "scaleUp"), b.ScaleUp)
		checkRules(spec.Child("behavior", "scaleDown"), b.ScaleDown)
	}
	return spec.Faults()
}

func checkReference(f check.Field, ref autoscalingv2.CrossVersionObjectReference, needsGroup bool) {
	f.Child("kind").Must(ref.Kind, content.IsPathSegmentName)
	f.Child("name").Must(ref.Name, content.IsPathSegmentName)
	if gv, err := schema.ParseGroupVersion(ref.APIVersion); err != nil {
		f.Child("apiVersion").Invalid(ref.APIVersion, err.Error())
	} else if needsGroup && gv.Group == "" {
		f.Child("apiVersion").Invalid(ref.APIVersion, "must name an API group, as in apps/v1")
	}
}

// checkMetric looks into the first source that is set, whatever the type says.
func checkMetric(f check.Field, m autoscalingv2.MetricSpec) {
	sources := []struct {
		of    autoscalingv2.MetricSourceType
		name  string
		set   bool
		check func(check.Field)
	}{
		{autoscalingv2.ObjectMetricSourceType, "object", m.Object != nil, func(f check.Field) { checkObject(f, m.Object) }},
		{autoscalingv2.ExternalMetricSourceType, "external", m.External != nil, func(f check.Field) { checkExternal(f, m.External) }},
		{autoscalingv2.PodsMetricSourceType, "pods", m.Pods != nil, func(f check.Field) { checkPods(f, m.Pods) }},
		{autoscalingv2.ResourceMetricSourceType, "resource", m.Resource != nil, func(f check.Field) { checkResource(f, m.Resource.Name, m.Resource.Target) }},
		{autoscalingv2.ContainerResourceMetricSourceType, "containerResource", m.ContainerResource != nil, func(f check.Field) { checkContainer(f, m.ContainerResource) }},
	}
	var types []autoscalingv2.MetricSourceType
	var surplus []string
	found := 0
	for _, source := range sources {
		types = append(types, source.of)
		if !source.set {
			if source.of == m.Type {
				f.Child(source.name).Required("must be set for a metric of this type")
			}
			continue
		}
		if found++; found == 1 {
			source.check(f.Child(source.name))
		}
		if source.of != m.Type {
			surplus = append(surplus, source.name)
		}
	}
	for _, name := range surplus {
		f.Child(name).ForbiddenIf(found > 1, "only the source that the type names may be set")
	}
	f.Child("type").Need(string(m.Type))
	check.OneOf(f.Child("type"), m.Type, types...)
}

func checkObject(f check.Field, source *autoscalingv2.ObjectMetricSource) {
	checkReference(f.Child("describedObject"), source.DescribedObject, false)
	checkCustom(f, source.Metric, source.Target, source.Target.Value)
}

func checkExternal(f check.Field, source *autoscalingv2.ExternalMetricSource) {
	checkCustom(f, source.Metric, source.Target, source.Target.Value)
	f.Child("target", "value").ForbiddenIf(source.Target.Value != nil && source.Target.AverageValue != nil, "may not be set with averageValue")
}

func checkPods(f check.Field, source *autoscalingv2.PodsMetricSource) {
	checkCustom(f, source.Metric, source.Target, nil)
}

// checkCustom takes the value that may stand in for an average, if there is one.
func checkCustom(f check.Field, metric autoscalingv2.MetricIdentifier, target autoscalingv2.MetricTarget, instead *resource.Quantity) {
	f.Child("metric", "name").Must(metric.Name, content.IsPathSegmentName)
	checkTarget(f.Child("target"), target)
	if target.AverageValue == nil && instead == nil {
		f.Child("target", "averageValue").Required("the metric needs a target")
	}
}

func checkContainer(f check.Field, source *autoscalingv2.ContainerResourceMetricSource) {
	standard := []corev1.ResourceName{"", corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
	if name := string(source.Name); strings.Contains(name, "/") || strings.HasPrefix(name, corev1.ResourceHugePagesPrefix) {
		f.Child("name").Is(name, content.IsLabelKey)
	} else if !slices.Contains(standard, source.Name) {
		f.Child("name").Invalid(name, "must be a resource that containers have")
	}
	f.Child("container").Must(source.Container, validation.IsDNS1123Label)
	checkResource(f, source.Name, source.Target)
}

func checkResource(f check.Field, name corev1.ResourceName, target autoscalingv2.MetricTarget) {
	f.Child("name").Need(string(name))
	checkTarget(f.Child("target"), target)
	if target.AverageUtilization == nil && target.AverageValue == nil {
		f.Child("target", "averageUtilization").Required("either this or averageValue must be set")
	}
	f.Child("target", "averageValue").ForbiddenIf(target.AverageUtilization != nil && target.AverageValue != nil, "may not be set with averageUtilization")
}

func checkTarget(f check.Field, target autoscalingv2.MetricTarget) {
	f.Child("type").Need(string(target.Type))
	if t := target.Type; t != autoscalingv2.UtilizationMetricType && t != autoscalingv2.ValueMetricType && t != autoscalingv2.AverageValueMetricType {
		f.Child("type").Invalid(t, "must be Utilization, Value or AverageValue")
	}
	checkAmount(f.Child("value"), target.Value)
	checkAmount(f.Child("averageValue"), target.AverageValue)
	if target.AverageUtilization != nil {
		check.Positive(f.Child("averageUtilization"), *target.AverageUtilization)
	}
}

func checkAmount(f check.Field, amount *resource.Quantity) {
	if amount != nil && amount.Sign() <= 0 {
		f.Invalid(amount, "must be greater than 0")
	}
}

func checkRules(f check.Field, rules *autoscalingv2.HPAScalingRules) {
	if rules == nil {
		return
	}
	if window := rules.StabilizationWindowSeconds; window != nil {
		check.Between(f.Child("stabilizationWindowSeconds"), *window, 0, MaxWindowSeconds)
	}
	check.NilOrOneOf(f.Child("selectPolicy"), rules.SelectPolicy, autoscalingv2.DisabledPolicySelect, autoscalingv2.MaxChangePolicySelect, autoscalingv2.MinChangePolicySelect)
	if len(rules.Policies) == 0 {
		f.Child("policies").Required("there must be at least one")
	}
	for i, policy := range rules.Policies {
		at := f.Child("policies").Index(i)
		check.OneOf(at.Child("type"), policy.Type, autoscalingv2.PercentScalingPolicy, autoscalingv2.PodsScalingPolicy)
		check.Positive(at.Child("value"), policy.Value)
		check.Between(at.Child("periodSeconds"), policy.PeriodSeconds, 1, MaxPeriodSeconds)
	}
	if rules.Tolerance != nil && rules.Tolerance.Sign() < 0 {
		f.Child("tolerance").Invalid(rules.Tolerance, "must be greater than or equal to 0")
	}
}

func validateStatus(a, old *Autoscaler) field.ErrorList {
	status := check.Update(&a.ObjectMeta, &old.ObjectMeta).Child("status")
	check.NotNegative(status.Child("currentReplicas"), a.Status.CurrentReplicas)
	check.NotNegative(status.Child("desiredReplicas"), a.Status.DesiredReplicas)
	return status.Faults()
}

func warn(a *Autoscaler) []string {
	root := check.Object()
	for i, m := range a.Spec.Metrics {
		root.Child("spec", "metrics").Index(i).Ignored(!MetricOf(m).Measured(),
			"only the cpu and memory of pods are measured; this metric has no value, and so keeps the autoscaler from scaling down")
	}
	for _, key := range []string{"autoscaling.alpha.kubernetes.io/behavior", "autoscaling.alpha.kubernetes.io/metrics"} {
		root.Child("metadata", "annotations").Key(key).Ignored(a.Annotations[key] != "", "it is not read; write the autoscaler in autoscaling/v2")
	}
	return root.Warnings()
}
