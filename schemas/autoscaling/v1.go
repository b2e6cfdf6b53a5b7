package autoscaling

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"

	"wake/schemas/kind"
)

// surplusKey is the annotation in which v1 carries what it has no fields for, so that a client of v1 loses nothing by
// reading an autoscaler and writing it back. It is never stored.
const surplusKey = "wake/autoscaling-v2"

type surplus struct {
	Metrics  []autoscalingv2.MetricSpec                     `json:"metrics,omitempty"`
	Behavior *autoscalingv2.HorizontalPodAutoscalerBehavior `json:"behavior,omitempty"`
}

// InV1 is the kind as the older version spells it. It has no rules, since every write is converted first.
var InV1 = kind.Define[autoscalingv1.HorizontalPodAutoscalerList](kind.Definition[*autoscalingv1.HorizontalPodAutoscaler]{
	Names: kind.Names{GVK: autoscalingv1.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler"), Plural: "horizontalpodautoscalers", Namespaced: true},
})

// EditInV1 gives the next version of a stored autoscaler, or of nil, by a function that knows only v1.
func EditInV1(stored kind.Object, edit func(kind.Object) (kind.Object, error)) (kind.Object, error) {
	var older kind.Object
	if stored != nil {
		older = InV1.New()
		if err := toV1(stored.(*Autoscaler), older.(*autoscalingv1.HorizontalPodAutoscaler)); err != nil {
			return nil, err
		}
	}
	edited, err := edit(older)
	if err != nil {
		return nil, err
	}
	next := &Autoscaler{}
	return next, fromV1(edited.(*autoscalingv1.HorizontalPodAutoscaler), next)
}

// AddConversions teaches a scheme to convert between v1 and v2.
func AddConversions(s *runtime.Scheme) error {
	return errors.Join(addConversion(s, toV1), addConversion(s, fromV1), addConversion(s, listToV1))
}

func addConversion[From, To any](s *runtime.Scheme, convert func(*From, *To) error) error {
	return s.AddConversionFunc(new(From), new(To), func(from, to any, _ conversion.Scope) error { return convert(from.(*From), to.(*To)) })
}

func listToV1(from *autoscalingv2.HorizontalPodAutoscalerList, to *autoscalingv1.HorizontalPodAutoscalerList) error {
	to.ListMeta, to.Items = from.ListMeta, make([]autoscalingv1.HorizontalPodAutoscaler, len(from.Items))
	for i := range from.Items {
		if err := toV1(&from.Items[i], &to.Items[i]); err != nil {
			return err
		}
	}
	return nil
}

// cpuUtilization finds the one metric that v1 has fields for, or gives -1.
func cpuUtilization(metrics []autoscalingv2.MetricSpec) int {
	return slices.IndexFunc(metrics, func(m autoscalingv2.MetricSpec) bool {
		return m.Resource != nil && m.Resource.Name == corev1.ResourceCPU && m.Resource.Target.AverageUtilization != nil
	})
}

func toV1(from *Autoscaler, to *autoscalingv1.HorizontalPodAutoscaler) error {
	from = from.DeepCopy()
	spec, status := &from.Spec, &from.Status
	to.ObjectMeta = from.ObjectMeta
	to.Spec = autoscalingv1.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv1.CrossVersionObjectReference(spec.ScaleTargetRef), MinReplicas: spec.MinReplicas, MaxReplicas: spec.MaxReplicas,
	}
	to.Status = autoscalingv1.HorizontalPodAutoscalerStatus{
		ObservedGeneration: status.ObservedGeneration, LastScaleTime: status.LastScaleTime,
		CurrentReplicas: status.CurrentReplicas, DesiredReplicas: status.DesiredReplicas,
	}
	if i := cpuUtilization(spec.Metrics); i >= 0 {
		to.Spec.TargetCPUUtilizationPercentage = spec.Metrics[i].Resource.Target.AverageUtilization
		to.Status.CurrentCPUUtilizationPercentage = Current(status, i).AverageUtilization
		if len(spec.Metrics) == 1 {
			spec.Metrics = nil
		}
	}
	if len(spec.Metrics) == 0 && spec.Behavior == nil {
		return nil
	}
	rest, err := json.Marshal(surplus{spec.Metrics, spec.Behavior})
	metav1.SetMetaDataAnnotation(&to.ObjectMeta, surplusKey, string(rest))
	return err
}

// fromV1 also applies the defaults, which a decoder has looked for under v1.
func fromV1(from *autoscalingv1.HorizontalPodAutoscaler, to *Autoscaler) error {
	from = from.DeepCopy()
	var rest surplus
	if text, ok := from.Annotations[surplusKey]; ok {
		if err := json.Unmarshal([]byte(text), &rest); err != nil {
			return fmt.Errorf("reading the annotation %s: %w", surplusKey, err)
		}
		delete(from.Annotations, surplusKey)
	}
	spec, status := &from.Spec, &from.Status
	switch i, percent := cpuUtilization(rest.Metrics), spec.TargetCPUUtilizationPercentage; {
	case i >= 0 && percent != nil:
		rest.Metrics[i].Resource.Target.AverageUtilization = percent
	case i >= 0:
		rest.Metrics = slices.Delete(rest.Metrics, i, i+1)
	case percent != nil:
		rest.Metrics = append(rest.Metrics, cpuMetrics(*percent)...)
	}
	to.ObjectMeta = from.ObjectMeta
	to.Spec = autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference(spec.ScaleTargetRef), MinReplicas: spec.MinReplicas, MaxReplicas: spec.MaxReplicas,
		Metrics: rest.Metrics, Behavior: rest.Behavior,
	}
	to.Status = autoscalingv2.HorizontalPodAutoscalerStatus{
		ObservedGeneration: status.ObservedGeneration, LastScaleTime: status.LastScaleTime,
		CurrentReplicas: status.CurrentReplicas, DesiredReplicas: status.DesiredReplicas,
	}
	setDefaults(to)
	if i := cpuUtilization(to.Spec.Metrics); i >= 0 && status.CurrentCPUUtilizationPercentage != nil {
		to.Status.CurrentMetrics = append(make([]autoscalingv2.MetricStatus, i), autoscalingv2.MetricStatus{
			Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricStatus{
				Name: corev1.ResourceCPU, Current: autoscalingv2.MetricValueStatus{AverageUtilization: status.CurrentCPUUtilizationPercentage},
			},
		})
	}
	return nil
}
