// Package autoscaling defines the kind of the autoscaling API group, which is stored in v2 and also served in v1.
package autoscaling

import (
	"cmp"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// Autoscaler is a HorizontalPodAutoscaler as it is stored.
type Autoscaler = autoscalingv2.HorizontalPodAutoscaler

// HorizontalPodAutoscalers is the HorizontalPodAutoscaler kind.
var HorizontalPodAutoscalers = kind.Define[autoscalingv2.HorizontalPodAutoscalerList](kind.Definition[*Autoscaler]{
	Names: kind.Names{
		GVK: autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler"), Plural: "horizontalpodautoscalers", Namespaced: true,
		ShortNames: []string{"hpa"}, Categories: []string{"all"},
	},
	Rules: kind.Rules[*Autoscaler]{
		Default:       setDefaults,
		PrepareCreate: func(a *Autoscaler) { a.Status = autoscalingv2.HorizontalPodAutoscalerStatus{} },
		PrepareUpdate: func(a, old *Autoscaler) { a.Status = old.Status },
		PrepareStatus: func(a, old *Autoscaler) { a.Spec = old.Spec },
		Validate:      validate,
		ValidateUpdate: func(a, old *Autoscaler) field.ErrorList {
			return check.Update(&a.ObjectMeta, &old.ObjectMeta, validate(a)...).Faults()
		},
		ValidateStatus: validateStatus,
		Warn:           warn,
		Cells: func(a *Autoscaler, now time.Time) []any {
			target := a.Spec.ScaleTargetRef
			return []any{
				a.Name, target.Kind + "/" + target.Name, targetsCell(a), minimumCell(a),
				int64(a.Spec.MaxReplicas), int64(a.Status.CurrentReplicas), table.AgeOf(a, now),
			}
		},
		Facets: func(a *Autoscaler) kind.Facets {
			return kind.Facets{Spec: &a.Spec, Scale: a.Status.LastScaleTime, Ready: Obstacle(a) == nil}
		},
		Indexes: func(a *Autoscaler) []string {
			return []string{Scaling(TargetKind(a), a.Namespace, a.Spec.ScaleTargetRef.Name)}
		},
	},
	Columns: []table.Column{
		table.Name,
		table.Text("Reference", "What is scaled."),
		table.Text("Targets", "Each metric's last recorded value, and its target."),
		table.Text("MinPods", "The fewest replicas."),
		table.Text("MaxPods", "The most replicas."),
		table.Text("Replicas", "How many replicas the autoscaler last saw."),
		table.Age,
	},
})

// TargetKind is the kind of what an autoscaler scales.
func TargetKind(a *Autoscaler) schema.GroupKind {
	return schema.FromAPIVersionAndKind(a.Spec.ScaleTargetRef.APIVersion, a.Spec.ScaleTargetRef.Kind).GroupKind()
}

// Scaling is the index term of the autoscalers of one object.
func Scaling(gk schema.GroupKind, namespace, name string) string {
	return "scales " + gk.String() + "/" + namespace + "/" + name
}

// Condition finds one of a status's conditions, or nil.
func Condition(status *autoscalingv2.HorizontalPodAutoscalerStatus, t autoscalingv2.HorizontalPodAutoscalerConditionType) *autoscalingv2.HorizontalPodAutoscalerCondition {
	for i := range status.Conditions {
		if status.Conditions[i].Type == t {
			return &status.Conditions[i]
		}
	}
	return nil
}

// Obstacle is the condition that says why an autoscaler cannot do its work, or nil.
func Obstacle(a *Autoscaler) *autoscalingv2.HorizontalPodAutoscalerCondition {
	for _, t := range []autoscalingv2.HorizontalPodAutoscalerConditionType{autoscalingv2.AbleToScale, autoscalingv2.ScalingActive} {
		if c := Condition(&a.Status, t); c != nil && c.Status == corev1.ConditionFalse {
			return c
		}
	}
	return nil
}

func setDefaults(a *Autoscaler) {
	a.Spec.MinReplicas = cmp.Or(a.Spec.MinReplicas, ptr.To[int32](1))
	if len(a.Spec.Metrics) == 0 {
		a.Spec.Metrics = cpuMetrics(80)
	}
	if a.Spec.Behavior != nil {
		a.Spec.Behavior = new(Behavior(a))
	}
}

func cpuMetrics(utilization int32) []autoscalingv2.MetricSpec {
	return []autoscalingv2.MetricSpec{{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
		Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: &utilization},
	}}}
}

// Behavior is an autoscaler's, with the defaults of both directions. As in Kubernetes, those leave out the window for scaling down.
func Behavior(a *Autoscaler) autoscalingv2.HorizontalPodAutoscalerBehavior {
	given := ptr.Deref(a.Spec.Behavior, autoscalingv2.HorizontalPodAutoscalerBehavior{})
	fourPods := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}
	all := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
	up := completed(given.ScaleUp, fourPods, all)
	up.StabilizationWindowSeconds = cmp.Or(up.StabilizationWindowSeconds, new(int32))
	return autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleUp: up, ScaleDown: completed(given.ScaleDown, all)}
}

func completed(given *autoscalingv2.HPAScalingRules, policies ...autoscalingv2.HPAScalingPolicy) *autoscalingv2.HPAScalingRules {
	rules := ptr.Deref(given, autoscalingv2.HPAScalingRules{})
	rules.SelectPolicy = cmp.Or(rules.SelectPolicy, new(autoscalingv2.MaxChangePolicySelect))
	if rules.Policies == nil {
		rules.Policies = policies
	}
	return &rules
}
