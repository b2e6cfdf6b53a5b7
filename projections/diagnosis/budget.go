package diagnosis

import (
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/schemas/core"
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
