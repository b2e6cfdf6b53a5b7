package job

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/schemas/batch"
)

// ruling is what a podFailurePolicy makes of a failed pod. It is zero if no rule matches.
type ruling struct {
	action batchv1.PodFailurePolicyAction
	why    string
}

// rule applies the first rule that matches.
func rule(policy *batchv1.PodFailurePolicy, p *corev1.Pod) ruling {
	for i, rule := range ptr.Deref(policy, batchv1.PodFailurePolicy{}).Rules {
		what := matchConditions(rule.OnPodConditions, p)
		if rule.OnExitCodes != nil {
			what = matchExitCodes(rule.OnExitCodes, p)
		}
		if what != "" {
			return ruling{rule.Action, fmt.Sprintf("%s matching %s rule at index %d", what, rule.Action, i)}
		}
	}
	return ruling{}
}

// matchExitCodes says what matches, or gives "".
func matchExitCodes(on *batchv1.PodFailurePolicyOnExitCodesRequirement, p *corev1.Pod) string {
	for _, c := range slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses) {
		exit := c.State.Terminated
		if exit == nil || exit.ExitCode == 0 || ptr.Deref(on.ContainerName, c.Name) != c.Name {
			continue
		}
		if slices.Contains(on.Values, exit.ExitCode) == (on.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) {
			return fmt.Sprintf("Container %s for pod %s/%s failed with exit code %d", c.Name, p.Namespace, p.Name, exit.ExitCode)
		}
	}
	return ""
}

// matchConditions says what matches, or gives "".
func matchConditions(patterns []batchv1.PodFailurePolicyOnPodConditionsPattern, p *corev1.Pod) string {
	for _, c := range p.Status.Conditions {
		if slices.Contains(patterns, batchv1.PodFailurePolicyOnPodConditionsPattern{Type: c.Type, Status: c.Status}) {
			return fmt.Sprintf("Pod %s/%s has condition %s", p.Namespace, p.Name, c.Type)
		}
	}
	return ""
}

// metRule finds the first rule of the successPolicy that the completed indexes meet, or gives -1.
func (r *run) metRule() int {
	if r.spec.SuccessPolicy == nil || r.successes == 0 {
		return -1
	}
	return slices.IndexFunc(r.spec.SuccessPolicy.Rules, func(rule batchv1.SuccessPolicyRule) bool {
		if rule.SucceededIndexes == nil {
			return r.successes >= int(ptr.Deref(rule.SucceededCount, 0))
		}
		named, _ := batch.ParseIndexes(*rule.SucceededIndexes) // validation lets no malformed list in
		return len(named) > 0 && named.Common(r.completed).Len() >= int(ptr.Deref(rule.SucceededCount, int32(named.Len())))
	})
}
