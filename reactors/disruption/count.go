package disruption

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/policy"
)

type (
	// Entry is a budget in a view.
	Entry    = view.Entry[*policyv1.PodDisruptionBudget]
	podEntry = view.Entry[*corev1.Pod]
)

// Over lists the budgets that select a pod.
func Over(v *view.View, pod *corev1.Pod) (budgets []Entry) {
	for b := range view.List(v, policy.PodDisruptionBudgets, pod.Namespace) {
		if selectorOf(b.Object).Matches(labels.Set(pod.Labels)) {
			budgets = append(budgets, b)
		}
	}
	return budgets
}

func selectorOf(b *policyv1.PodDisruptionBudget) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// Healthy reports whether a pod counts towards a budget.
func Healthy(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && core.PodReady(pod) }

// Count is where a budget stands in a view.
type Count struct {
	Expected, Desired, Healthy int32
	// Unknown is why the number of pods to expect cannot be told, or nil.
	Unknown error

	budget    *policyv1.PodDisruptionBudget
	pods      []podEntry
	workloads []*view.Any
	// unmanaged is whether some pod that has no controller was left out of Expected.
	unmanaged bool
}

// CountOf counts a budget's pods. It does not read the status, which follows them by an event.
func CountOf(v *view.View, b *policyv1.PodDisruptionBudget) *Count {
	c := &Count{budget: b, pods: slices.Collect(view.Select(v, core.Pods, b.Namespace, selectorOf(b)))}
	for _, pod := range c.pods {
		if Healthy(pod.Object) {
			c.Healthy++
		}
	}
	switch least, most := b.Spec.MinAvailable, b.Spec.MaxUnavailable; {
	case most != nil:
		c.expectReplicas(v)
		c.Desired = max(0, c.Expected-c.share(most))
	case least != nil && least.Type == intstr.String:
		c.expectReplicas(v)
		c.Desired = c.share(least)
	case least != nil:
		c.Expected, c.Desired = int32(len(c.pods)), least.IntVal
	}
	return c
}

func (c *Count) share(amount *intstr.IntOrString) int32 {
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(amount, int(c.Expected), true) // validation has read it
	return int32(scaled)
}

// expectReplicas adds up what the pods' workloads ask for, since the pods that are missing must count too.
func (c *Count) expectReplicas(v *view.View) {
	for _, pod := range c.pods {
		if metav1.GetControllerOfNoCopy(pod.Object) == nil {
			c.unmanaged = true
			continue
		}
		workload := workloadOf(v, pod.Object)
		if slices.Contains(c.workloads, workload) {
			continue
		}
		replicas, ok := replicasOf(v, workload)
		if !ok {
			c.Expected, c.Unknown = 0, fmt.Errorf("found no controller with a number of replicas for pod %q", pod.Object.Name)
			return
		}
		c.workloads, c.Expected = append(c.workloads, workload), c.Expected+replicas
	}
}

// workloadOf finds a pod's controller or, if that is a Deployment's ReplicaSet, the Deployment. It may give nil.
func workloadOf(v *view.View, pod *corev1.Pod) *view.Any {
	workload := controllerOf(v, pod)
	if workload == nil {
		return nil
	}
	if set, ok := workload.Object.(*appsv1.ReplicaSet); ok {
		if above := controllerOf(v, set); above != nil && above.Kind.GVK.GroupKind() == deploymentKind {
			return above
		}
	}
	return workload
}

// Allowed is how many healthy pods may go.
func (c *Count) Allowed() int32 {
	if c.Expected <= 0 {
		return 0
	}
	return max(0, c.Healthy-c.Desired)
}

// Status reports the count.
func (c *Count) Status(now time.Time) policyv1.PodDisruptionBudgetStatus {
	status := policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: c.budget.Generation, Conditions: slices.Clone(c.budget.Status.Conditions),
		ExpectedPods: c.Expected, DesiredHealthy: c.Desired, CurrentHealthy: c.Healthy, DisruptionsAllowed: c.Allowed(),
	}
	allowed := metav1.Condition{
		Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason,
		ObservedGeneration: c.budget.Generation, LastTransitionTime: metav1.NewTime(now),
	}
	if c.Unknown != nil {
		allowed.Reason, allowed.Message = policyv1.SyncFailedReason, c.Unknown.Error()
	} else if c.Allowed() > 0 {
		allowed.Status, allowed.Reason = metav1.ConditionTrue, policyv1.SufficientPodsReason
	}
	meta.SetStatusCondition(&status.Conditions, allowed)
	return status
}

// String reads like "3 healthy, 2 needed: 1 may be evicted".
func (c *Count) String() string {
	if c.Unknown != nil {
		return "none may be evicted: " + c.Unknown.Error()
	}
	return fmt.Sprintf("%d healthy, %d needed: %d may be evicted", c.Healthy, c.Desired, c.Allowed())
}
