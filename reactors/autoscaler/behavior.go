package autoscaler

import (
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/schemas/autoscaling"
)

const (
	// defaultDownWindow is the stabilization window for scaling down, in seconds.
	defaultDownWindow = 300
	// smallestFirstStep is how far an autoscaler that states no behavior may always go up. From there it may double.
	smallestFirstStep = 4
)

// stabilize goes only as far as every look within the direction's window has called for.
func (r *review) stabilize() int32 {
	behavior := autoscaling.Behavior(r.Object)
	least, most := r.wanted, r.wanted
	for _, advice := range r.Advice {
		if r.within(advice.Time, *behavior.ScaleUp.StabilizationWindowSeconds) {
			least = min(least, advice.Replicas)
		}
		if r.within(advice.Time, ptr.Deref(behavior.ScaleDown.StabilizationWindowSeconds, defaultDownWindow)) {
			most = max(most, advice.Replicas)
		}
	}
	stable := min(max(r.target.replicas, least), most)
	switch {
	case stable > r.wanted:
		r.set(autoscalingv2.AbleToScale, true, "ScaleDownStabilized", "the load called for more within the stabilization window")
	case stable < r.wanted:
		r.set(autoscalingv2.AbleToScale, true, "ScaleUpStabilized", "the load called for fewer within the stabilization window")
	default:
		r.set(autoscalingv2.AbleToScale, true, "ReadyForNewScale", "no stabilization window holds it back")
	}
	return stable
}

func (r *review) within(then time.Time, seconds int32) bool {
	return seconds > 0 && r.Now.Sub(then) < time.Duration(seconds)*time.Second
}

// limit holds a number of replicas to the autoscaler's bounds and policies.
func (r *review) limit(replicas int32) int32 {
	behavior, spec := autoscaling.Behavior(r.Object), &r.Object.Spec
	if spec.Behavior == nil {
		behavior.ScaleUp.Policies = slices.DeleteFunc(behavior.ScaleUp.Policies, func(p autoscalingv2.HPAScalingPolicy) bool {
			return p.Type == autoscalingv2.PodsScalingPolicy
		})
	}
	highest, lowest := r.reach(behavior.ScaleUp, +1), r.reach(behavior.ScaleDown, -1)
	if spec.Behavior == nil {
		highest = max(highest, smallestFirstStep)
	}
	limited := func(to int32, reason, message string) int32 {
		r.set(autoscalingv2.ScalingLimited, true, reason, message)
		return to
	}
	switch {
	case replicas > highest && highest < spec.MaxReplicas:
		return limited(highest, "ScaleUpLimit", "its policies allow it to scale up no faster")
	case replicas > spec.MaxReplicas:
		return limited(spec.MaxReplicas, "TooManyReplicas", "maxReplicas allows no more")
	case replicas < lowest && lowest > *spec.MinReplicas:
		return limited(lowest, "ScaleDownLimit", "its policies allow it to scale down no faster")
	case replicas < *spec.MinReplicas:
		return limited(*spec.MinReplicas, "TooFewReplicas", "minReplicas allows no fewer")
	}
	r.set(autoscalingv2.ScalingLimited, false, "DesiredWithinRange", "neither a bound nor a policy holds it back")
	return replicas
}

// reach is the furthest that rules let the replicas go now, in the direction +1 or -1.
func (r *review) reach(rules *autoscalingv2.HPAScalingRules, direction float64) int32 {
	allowed := make([]float64, len(rules.Policies))
	for i, policy := range rules.Policies {
		allowed[i] = r.allowance(policy, direction)
	}
	var pods float64
	switch *rules.SelectPolicy {
	case autoscalingv2.MaxChangePolicySelect:
		pods = slices.Max(allowed)
	case autoscalingv2.MinChangePolicySelect:
		pods = slices.Min(allowed)
	case autoscalingv2.DisabledPolicySelect:
	}
	return whole(float64(r.target.replicas) + direction*pods)
}

// allowance is by how many more pods a policy lets the replicas move. It counts from what they were before the steps
// of its period. If some of those steps are forgotten, it assumes that they used it all.
func (r *review) allowance(policy autoscalingv2.HPAScalingPolicy, direction float64) float64 {
	if r.within(r.Forgotten, policy.PeriodSeconds) {
		return 0
	}
	var moved float64
	for _, step := range r.Steps {
		if r.within(step.Time, policy.PeriodSeconds) {
			moved += float64(step.To - step.From)
		}
	}
	pods := float64(policy.Value)
	if policy.Type == autoscalingv2.PercentScalingPolicy {
		pods = math.Ceil((float64(r.target.replicas) - moved) * pods / 100)
	}
	return max(pods-direction*moved, 0)
}

// restraint says what keeps the replicas from what the load calls for.
func (r *review) restraint() string {
	if c := autoscaling.Condition(r.status, autoscalingv2.ScalingLimited); c != nil && c.Status == corev1.ConditionTrue {
		return c.Message
	}
	return "its stabilization window holds it back"
}
