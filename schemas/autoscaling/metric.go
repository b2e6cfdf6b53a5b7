package autoscaling

import (
	"fmt"
	"strconv"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"wake/schemas/table"
)

// Metric is what all types of metric have in common.
type Metric struct {
	// Resource is empty for a custom or external metric, and Container for one of the whole pod.
	Resource  corev1.ResourceName
	Container string
	Target    autoscalingv2.MetricTarget
}

// MetricOf reads a valid metric of any type.
func MetricOf(m autoscalingv2.MetricSpec) Metric {
	switch {
	case m.Resource != nil:
		return Metric{Resource: m.Resource.Name, Target: m.Resource.Target}
	case m.ContainerResource != nil:
		return Metric{m.ContainerResource.Name, m.ContainerResource.Container, m.ContainerResource.Target}
	case m.Pods != nil:
		return Metric{Target: m.Pods.Target}
	case m.Object != nil:
		return Metric{Target: m.Object.Target}
	case m.External != nil:
		return Metric{Target: m.External.Target}
	}
	return Metric{}
}

// Measured reports whether Wake's agents take readings of the metric.
func (m Metric) Measured() bool {
	return m.Resource == corev1.ResourceCPU || m.Resource == corev1.ResourceMemory
}

// Current is what a status has of its autoscaler's nth metric. It is empty if that has no value.
func Current(status *autoscalingv2.HorizontalPodAutoscalerStatus, n int) autoscalingv2.MetricValueStatus {
	if n >= len(status.CurrentMetrics) {
		return autoscalingv2.MetricValueStatus{}
	}
	switch m := status.CurrentMetrics[n]; {
	case m.Resource != nil:
		return m.Resource.Current
	case m.ContainerResource != nil:
		return m.ContainerResource.Current
	case m.Pods != nil:
		return m.Pods.Current
	case m.Object != nil:
		return m.Object.Current
	case m.External != nil:
		return m.External.Current
	}
	return autoscalingv2.MetricValueStatus{}
}

func targetsCell(a *Autoscaler) string {
	const most = 2
	var shown []string
	for i, m := range a.Spec.Metrics[:min(len(a.Spec.Metrics), most)] {
		shown = append(shown, targetCell(m, Current(&a.Status, i)))
	}
	if more := len(a.Spec.Metrics) - most; more > 0 {
		return fmt.Sprintf("%s + %d more...", strings.Join(shown, ", "), more)
	}
	return strings.Join(shown, ", ")
}

func targetCell(spec autoscalingv2.MetricSpec, current autoscalingv2.MetricValueStatus) (cell string) {
	m := MetricOf(spec)
	switch {
	case m.Target.AverageValue != nil && (spec.Object != nil || spec.External != nil):
		cell = amountCell(current.AverageValue) + "/" + amountCell(m.Target.AverageValue) + " (avg)"
	case m.Target.AverageValue != nil:
		cell = amountCell(current.AverageValue) + "/" + amountCell(m.Target.AverageValue)
	case m.Resource == "":
		cell = amountCell(current.Value) + "/" + amountCell(m.Target.Value)
	default:
		cell = percentCell(current.AverageUtilization) + "/" + percentCell(m.Target.AverageUtilization)
	}
	if m.Resource != "" {
		return string(m.Resource) + ": " + cell
	}
	return cell
}

func amountCell(amount *resource.Quantity) string {
	if amount == nil {
		return table.Unknown
	}
	return new(*amount).String() // String writes to its receiver
}

func percentCell(percent *int32) string {
	if percent == nil {
		return table.Unknown
	}
	return fmt.Sprintf("%d%%", *percent)
}

func minimumCell(a *Autoscaler) string {
	if a.Spec.MinReplicas == nil {
		return table.Unset
	}
	return strconv.Itoa(int(*a.Spec.MinReplicas))
}
