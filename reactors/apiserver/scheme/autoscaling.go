package scheme

import (
	"errors"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/runtime"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"wake/schemas/autoscaling"
	"wake/schemas/core"
)

// addAutoscaling registers the older version of autoscalers, and the usage of nodes and pods, which is selected as they are.
func addAutoscaling(s *runtime.Scheme) error {
	stored := autoscaling.HorizontalPodAutoscalers.Kind
	return errors.Join(
		autoscaling.AddConversions(s),
		s.AddFieldLabelConversionFunc(autoscalingv1.SchemeGroupVersion.WithKind(stored.GVK.Kind), selectable(stored)),
		metrics.AddToScheme(s),
		s.AddFieldLabelConversionFunc(metrics.SchemeGroupVersion.WithKind("NodeMetrics"), selectable(core.Nodes.Kind)),
		s.AddFieldLabelConversionFunc(metrics.SchemeGroupVersion.WithKind("PodMetrics"), selectable(core.Pods.Kind)),
	)
}
