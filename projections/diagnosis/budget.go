package diagnosis

import (
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/policy"
	"wake/schemas/report"
)

// budget explains one that holds up a drain, and goes on to the pods that have used it up.
func (w *walk) budget(b view.Entry[*policyv1.PodDisruptionBudget]) {
	status := &b.Object.Status
	allowed := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition)
	selector, err := metav1.LabelSelectorAsSelector(b.Object.Spec.Selector)
	if err != nil || allowed == nil || status.DisruptionsAllowed > 0 {
		return
	}
	pods := slices.SortedFunc(view.Select(w.View, core.Pods, b.Subject.Namespace, selector), byAge)
	f := stuck(b, report.StageBudget)
	f.Severity, f.Evidence, f.Since = report.SeverityWarning, max(b.Marks.Spec, b.Marks.Ready), allowed.LastTransitionTime.Time
	switch {
	case len(pods) == 0:
		f.Cause, f.Next = "it selects no pod, so it protects none", "if that is not meant, correct its selector with "+kubectl("edit", b.Facts)
	case allowed.Reason == policyv1.SyncFailedReason || status.ExpectedPods == 0:
		f.Cause = "it allows no eviction, since its pods have no controller that says how many there should be"
		f.Next = "give minAvailable as a number, with " + kubectl("edit", b.Facts)
	case status.DesiredHealthy >= status.ExpectedPods:
		f.Cause = fmt.Sprintf("it allows no eviction however well its pods are, since it needs %d of %d", status.DesiredHealthy, status.ExpectedPods)
		f.Next = "run more replicas, or loosen it with " + kubectl("edit", b.Facts)
	default:
		f.Cause = fmt.Sprintf("it allows no eviction, since it needs %d healthy pods and has %d", status.DesiredHealthy, status.CurrentHealthy)
		f.Next = "see that more of its pods become ready"
	}
	w.add(f)
	for _, p := range pods {
		if !core.PodFinished(p.Object) {
			w.visit(untyped(p))
		}
	}
}

// budgetsOn names the budgets that would hold up a node's drain. It does not visit them, since their pods' troubles are not the node's.
func (w *walk) budgetsOn(node string) {
	for p := range view.OnNode(w.View, core.Pods, node) {
		controller := metav1.GetControllerOfNoCopy(p.Object)
		stays := controller != nil && controller.Kind == "DaemonSet" // a drain does not evict it
		if stays || p.Marks.Deleting != 0 || !core.PodReady(p.Object) || !w.readable(p.Subject) {
			continue
		}
		for b := range view.List(w.View, policy.PodDisruptionBudgets, p.Subject.Namespace) {
			selector, err := metav1.LabelSelectorAsSelector(b.Object.Spec.Selector)
			if err != nil || b.Object.Status.DisruptionsAllowed > 0 || !selector.Matches(labels.Set(p.Object.Labels)) || !w.admits(b.Subject) {
				continue
			}
			f := stuck(p, report.StageBudget)
			f.Severity, f.Evidence = report.SeverityWarning, max(b.Marks.Spec, b.Marks.Ready)
			f.Cause = fmt.Sprintf("a drain cannot evict it, since %s in namespace %s has no pod to spare", name(b.Facts), b.Subject.Namespace)
			f.Next = fmt.Sprintf("ask `wake why pdb/%s -n %s`", shellWord(b.Subject.Name), b.Subject.Namespace)
			w.add(f)
		}
	}
}
