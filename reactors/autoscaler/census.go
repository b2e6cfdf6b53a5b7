package autoscaler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"wake/schemas/autoscaling"
	"wake/schemas/core"
)

const (
	// warmUp is for how long after its start a pod's CPU use may be that of starting, unless it was ready throughout the reading.
	warmUp = 5 * time.Minute
	// firstVerdict is how soon after its start a pod's readiness is first reported. One that is unready since then has never been ready.
	firstVerdict = 30 * time.Second
	// namedReadings is how many pods' readings a reason spells out. The observation has them all.
	namedReadings = 5
)

// census sorts pods by what they can tell of a metric. Only those that are read have a use.
type census struct {
	read, missing, unready tally
	readings               []string
}

func (r *review) census(m autoscaling.Metric, pods []*corev1.Pod) (c census, err error) {
	for _, pod := range pods {
		one := tally{pods: 1}
		if m.Target.AverageUtilization != nil {
			if one.requested, err = requestOf(pod, m); err != nil {
				return c, err
			}
		}
		reading := r.Pods[pod.Name]
		switch used, ok := reading.of(m); {
		case pod.Status.Phase == corev1.PodPending:
			c.unready = c.unready.plus(one)
		case !ok:
			c.missing = c.missing.plus(one)
		case m.Resource == corev1.ResourceCPU && starting(pod, reading, r.Now):
			c.unready = c.unready.plus(one)
		default:
			one.used = used
			if c.read = c.read.plus(one); len(c.readings) < namedReadings {
				c.readings = append(c.readings, pod.Name+" "+inWords(m.Resource, used))
			}
		}
	}
	switch {
	case len(pods) == 0:
		return c, fmt.Errorf("%s has no pods", r.target.name())
	case c.read.pods == 0:
		return c, fmt.Errorf("no ready pod has a reading of %s", metricName(m))
	case c.read.requested == 0 && m.Target.AverageUtilization != nil:
		return c, fmt.Errorf("the pods' requests for %s are 0", metricName(m))
	}
	return c, nil
}

// requestOf is what a pod's use is a percentage of.
func requestOf(pod *corev1.Pod, m autoscaling.Metric) (total float64, err error) {
	if pod.Spec.Resources != nil && m.Container == "" {
		if request, ok := pod.Spec.Resources.Requests[m.Resource]; ok {
			return amountOf(m.Resource, request), nil
		}
	}
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool { return !core.IsSidecar(&c) })
	for _, c := range append(sidecars, pod.Spec.Containers...) {
		if m.Container != "" && c.Name != m.Container {
			continue
		}
		request, ok := c.Resources.Requests[m.Resource]
		if !ok {
			return 0, fmt.Errorf("missing request for %s in container %s of pod %s", m.Resource, c.Name, pod.Name)
		}
		total += amountOf(m.Resource, request)
	}
	return total, nil
}

// starting reports whether a pod's CPU use may be that of its start, and not of its load.
func starting(pod *corev1.Pod, reading Reading, now time.Time) bool {
	ready, started := core.PodCondition(&pod.Status, corev1.PodReady), pod.Status.StartTime
	switch {
	case ready == nil || started == nil:
		return true
	case now.Sub(started.Time) < warmUp:
		return ready.Status == corev1.ConditionFalse || reading.From.Before(ready.LastTransitionTime.Time)
	default:
		return ready.Status == corev1.ConditionFalse && ready.LastTransitionTime.Sub(started.Time) < firstVerdict
	}
}

func metricName(m autoscaling.Metric) string {
	if m.Container == "" {
		return string(m.Resource)
	}
	return fmt.Sprintf("%s in container %s", m.Resource, m.Container)
}

// describe gives a metric's value, its target, and the readings behind it.
func (c census) describe(m autoscaling.Metric, current autoscalingv2.MetricValueStatus) string {
	var value, target string
	if percent := m.Target.AverageUtilization; percent != nil {
		value, target = fmt.Sprintf("%d%% of requests", *current.AverageUtilization), fmt.Sprintf("%d%%", *percent)
	} else {
		value, target = inWords(m.Resource, c.read.used/c.read.pods)+" a pod", inWords(m.Resource, amountOf(m.Resource, *m.Target.AverageValue))
	}
	details := c.readings
	mention := func(pods float64, what string) {
		if pods > 0 {
			details = append(details, fmt.Sprintf("%.0f %s", pods, what))
		}
	}
	mention(c.read.pods-float64(len(c.readings)), "more")
	mention(c.unready.pods, "not ready")
	mention(c.missing.pods, "without a reading")
	return fmt.Sprintf("%s is at %s against a target of %s (%s)", metricName(m), value, target, strings.Join(details, ", "))
}
