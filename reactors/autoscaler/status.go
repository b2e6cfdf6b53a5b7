package autoscaler

import (
	"fmt"
	"math"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/loop"
	"wake/schemas/autoscaling"
	"wake/schemas/event"
)

// Every status is an event, and no two readings are alike. So a figure is written anew only once it has been off by
// driftShare, of itself or of its target if that is more, to the same side at four looks in a row.
const (
	driftShare = 0.1
	driftTime  = 3*Period - Period/3
)

func (r *review) set(t autoscalingv2.HorizontalPodAutoscalerConditionType, holds bool, reason, message string) {
	next := autoscalingv2.HorizontalPodAutoscalerCondition{
		Type: t, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(r.Now),
	}
	if holds {
		next.Status = corev1.ConditionTrue
	}
	if old := autoscaling.Condition(&r.Object.Status, t); old != nil && old.Status == next.Status {
		next.LastTransitionTime = old.LastTransitionTime
	}
	if c := autoscaling.Condition(r.status, t); c != nil {
		*c = next
	} else {
		r.status.Conditions = append(r.status.Conditions, next)
	}
}

// halt says why no metric is looked at.
func (r *review) halt(reason, message string) {
	r.status.CurrentMetrics = nil
	r.set(autoscalingv2.ScalingActive, false, reason, message)
}

// isNews reports whether the status is worth an event.
func (r *review) isNews() bool {
	drift := r.drift()
	lasting := drift == r.Drift.Way && r.Now.Sub(r.Drift.Since) >= driftTime
	edited := r.Version == r.Marks.Spec
	return r.outline(r.status) != r.outline(&r.Object.Status) || drift != "" && (lasting || edited)
}

// outline is the part of a status that the load does not move: the replicas, what stops the work, and which metrics have a value.
func (r *review) outline(status *autoscalingv2.HorizontalPodAutoscalerStatus) string {
	parts := []any{status.CurrentReplicas, status.DesiredReplicas, len(status.Conditions)}
	if c := autoscaling.Obstacle(&autoscaling.Autoscaler{Status: *status}); c != nil {
		parts = append(parts, c.Reason, c.Message)
	}
	for i, spec := range r.Object.Spec.Metrics {
		parts = append(parts, hasValue(autoscaling.MetricOf(spec), autoscaling.Current(status, i)))
	}
	return fmt.Sprint(parts...)
}

func hasValue(m autoscaling.Metric, value autoscalingv2.MetricValueStatus) bool {
	return m.Measured() && value.AverageValue != nil && (value.AverageUtilization == nil) == (m.Target.AverageUtilization == nil)
}

// drift names the ways in which the rest of the stored status is out of date, or is empty.
func (r *review) drift() string {
	var ways []string
	for i, spec := range r.Object.Spec.Metrics {
		m, stored, fresh := autoscaling.MetricOf(spec), autoscaling.Current(&r.Object.Status, i), autoscaling.Current(r.status, i)
		if !hasValue(m, stored) || !hasValue(m, fresh) {
			continue
		}
		switch was, is := ratioOf(m, stored), ratioOf(m, fresh); {
		case math.Abs(is-was) <= driftShare*max(was, 1):
		case is > was:
			ways = append(ways, metricName(m)+" is higher")
		default:
			ways = append(ways, metricName(m)+" is lower")
		}
	}
	for _, c := range r.status.Conditions {
		if !slices.ContainsFunc(r.Object.Status.Conditions, func(old autoscalingv2.HorizontalPodAutoscalerCondition) bool { return old.Reason == c.Reason }) {
			ways = append(ways, c.Message)
		}
	}
	return strings.Join(ways, "; ")
}

func (r *review) write() loop.Change {
	a := r.Object.DeepCopy()
	a.Status = *r.status
	return loop.UpdateStatus(autoscaling.HorizontalPodAutoscalers, a).CausedBy(r.cause)
}

func (r *review) report() loop.Change {
	change := r.write().As(event.AutoscalerReported)
	if r.target != nil && r.cause == 0 && r.status.CurrentReplicas != r.Object.Status.CurrentReplicas {
		change = change.CausedBy(lastScaled(r.target.Any))
	}
	if c := autoscaling.Obstacle(change.Object.(*autoscaling.Autoscaler)); c != nil {
		return change.Because("%s", c.Message).Noticing(event.Notice{Warning: true, Reason: c.Reason, Message: c.Message})
	}
	return change.Because("it stays at %d; %s", r.status.CurrentReplicas, r.grounds)
}
