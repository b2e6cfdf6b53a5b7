package autoscaler

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"wake/schemas/autoscaling"
)

// defaultTolerance is by what share of its target a metric may be off before that calls for a change.
const defaultTolerance = 0.1

// demand is what one metric calls for.
type demand struct {
	replicas int32
	current  autoscalingv2.MetricValueStatus
	grounds  string
}

// weigh sets what the most demanding metric calls for, and reports whether that can be acted on. While a metric has no
// value the target may grow, but not shrink, since that one might have called for more.
func (r *review) weigh() bool {
	switch {
	case r.target.selector == nil:
		r.halt("InvalidSelector", "the target's scale subresource gives no valid selector for its pods")
		return false
	case r.Unmetered:
		r.halt("FailedGetResourceMetric", "the servers run with --disable metrics")
		return false
	}
	pods := r.target.pods(r.View)
	var most *demand
	var failure, message string
	r.status.CurrentMetrics = make([]autoscalingv2.MetricStatus, len(r.Object.Spec.Metrics))
	for i, spec := range r.Object.Spec.Metrics {
		m := autoscaling.MetricOf(spec)
		d, err := r.demandOf(m, pods)
		if err != nil {
			failure, message = cmp.Or(failure, fmt.Sprintf("FailedGet%sMetric", spec.Type)), cmp.Or(message, err.Error())
			continue
		}
		if r.status.CurrentMetrics[i] = metricStatus(m, d.current); most == nil || d.replicas > most.replicas {
			most = &d
		}
	}
	if most == nil || failure != "" && most.replicas <= r.target.replicas {
		r.set(autoscalingv2.ScalingActive, false, failure, message)
		return false
	}
	r.wanted, r.grounds = most.replicas, most.grounds
	r.set(autoscalingv2.ScalingActive, true, "ValidMetricFound", "the replicas follow from the pods' readings")
	return true
}

func metricStatus(m autoscaling.Metric, current autoscalingv2.MetricValueStatus) autoscalingv2.MetricStatus {
	if m.Container == "" {
		return autoscalingv2.MetricStatus{
			Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricStatus{Name: m.Resource, Current: current},
		}
	}
	return autoscalingv2.MetricStatus{
		Type:              autoscalingv2.ContainerResourceMetricSourceType,
		ContainerResource: &autoscalingv2.ContainerResourceMetricStatus{Name: m.Resource, Container: m.Container, Current: current},
	}
}

// demandOf first goes by the pods that have a reading. If those call for a change, it checks that the change stands
// with the others assumed to speak against it: idle if it is up, and fully loaded if it is down.
func (r *review) demandOf(m autoscaling.Metric, pods []*corev1.Pod) (demand, error) {
	if !m.Measured() {
		return demand{}, errors.New("only the cpu and memory of pods are measured, and no custom or external metric")
	}
	c, err := r.census(m, pods)
	if err != nil {
		return demand{}, err
	}
	d, counted := demand{replicas: r.target.replicas, current: c.read.value(m)}, c.read
	ratio := counted.ratio(m)
	switch {
	case ratio > 1:
		counted = counted.plus(c.missing).plus(c.unready)
	case ratio < 1:
		counted = counted.plus(c.missing.loaded(m))
	}
	if cautious := counted.ratio(m); (cautious > 1) == (ratio > 1) && !r.tolerates(cautious) {
		// In a rollout there may be more pods than replicas, or fewer, which must not turn the change around.
		if replicas := whole(math.Ceil(cautious * counted.pods)); (replicas > d.replicas) == (ratio > 1) {
			d.replicas = replicas
		}
	}
	d.grounds = c.describe(m, d.current)
	return d, nil
}

func (r *review) tolerates(ratio float64) bool {
	behavior := autoscaling.Behavior(r.Object)
	tolerance := func(rules *autoscalingv2.HPAScalingRules) float64 {
		if rules.Tolerance == nil {
			return defaultTolerance
		}
		return rules.Tolerance.AsApproximateFloat64()
	}
	return 1-tolerance(behavior.ScaleDown) <= ratio && ratio <= 1+tolerance(behavior.ScaleUp)
}

// whole cuts a number to one that the API can hold.
func whole(n float64) int32 { return int32(min(max(n, 0), math.MaxInt32)) }

// tally sums a metric over pods. Amounts are millicores or bytes, in floating point so that no sum overflows.
type tally struct{ pods, used, requested float64 }

func (t tally) plus(other tally) tally {
	return tally{t.pods + other.pods, t.used + other.used, t.requested + other.requested}
}

// loaded assumes that the pods use all that they request or the target, whichever is more.
func (t tally) loaded(m autoscaling.Metric) tally {
	if percent := m.Target.AverageUtilization; percent != nil {
		t.used = t.requested * float64(max(*percent, 100)) / 100
	} else {
		t.used = t.pods * amountOf(m.Resource, *m.Target.AverageValue)
	}
	return t
}

func (t tally) value(m autoscaling.Metric) autoscalingv2.MetricValueStatus {
	value := autoscalingv2.MetricValueStatus{AverageValue: quantity(m.Resource, t.used/t.pods)}
	if m.Target.AverageUtilization != nil {
		value.AverageUtilization = new(whole(t.used * 100 / t.requested))
	}
	return value
}

// ratio is the metric's value as a multiple of its target.
func (t tally) ratio(m autoscaling.Metric) float64 { return ratioOf(m, t.value(m)) }

func ratioOf(m autoscaling.Metric, value autoscalingv2.MetricValueStatus) float64 {
	if percent := m.Target.AverageUtilization; percent != nil {
		return float64(*value.AverageUtilization) / float64(*percent)
	}
	return amountOf(m.Resource, *value.AverageValue) / amountOf(m.Resource, *m.Target.AverageValue)
}

func amountOf(name corev1.ResourceName, q resource.Quantity) float64 {
	if name == corev1.ResourceCPU {
		return math.Round(q.AsApproximateFloat64()*1e9) / 1e6
	}
	return q.AsApproximateFloat64()
}

func quantity(name corev1.ResourceName, amount float64) *resource.Quantity {
	if name == corev1.ResourceCPU {
		return resource.NewMilliQuantity(int64(amount), resource.DecimalSI)
	}
	return resource.NewQuantity(int64(amount), resource.BinarySI)
}

// inWords gives an amount as `kubectl top` does.
func inWords(name corev1.ResourceName, amount float64) string {
	if name == corev1.ResourceCPU {
		return fmt.Sprintf("%.0fm", amount)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", amount/(1<<20)), ".0") + "Mi"
}
