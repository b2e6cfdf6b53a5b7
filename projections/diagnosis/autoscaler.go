package diagnosis

import (
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"wake/projections/view"
	"wake/schemas/autoscaling"
	"wake/schemas/report"
)

// autoscaler explains one that cannot do its work, or has reached its most replicas. Its target runs on all the same,
// so no finding is more than a warning.
func (w *walk) autoscaler(a view.Entry[*autoscaling.Autoscaler]) {
	f := stuck(a, report.StageAutoscaling)
	f.Severity = report.SeverityWarning
	limited := autoscaling.Condition(&a.Object.Status, autoscalingv2.ScalingLimited)
	refusal, _ := a.LastNote("FailedUpdate")
	switch c := autoscaling.Obstacle(a.Object); {
	case refusal.Seq > a.Version:
		f.Evidence, f.Since = refusal.Seq, refusal.Time
		explain(&f, onRefusal, "a change of its target's replicas is refused by admission: "+refusal.Reason)
	case c != nil:
		f.Since, f.Cause = c.LastTransitionTime.Time, "it cannot follow the load: "+c.Message
		f.Next = "correct its target and metrics with " + kubectl("edit", a.Facts) + ", or its pods' requests; `kubectl top pods` shows their readings"
	case limited != nil && limited.Reason == "TooManyReplicas":
		f.Since, f.Cause = limited.LastTransitionTime.Time, fmt.Sprintf("the load calls for more than its maxReplicas of %d", a.Object.Spec.MaxReplicas)
		f.Next = "if there is room for more, raise that with " + kubectl("edit", a.Facts)
	default:
		return
	}
	w.add(f)
}

// autoscalersOf visits those of an object that was asked about. They are not why its pods or its owners are stuck.
func (w *walk) autoscalersOf(entry *view.Any) {
	term := autoscaling.Scaling(entry.Kind.GVK.GroupKind(), entry.Subject.Namespace, entry.Subject.Name)
	for a := range view.Indexed(w.View, autoscaling.HorizontalPodAutoscalers, term) {
		if w.readable(a.Subject) {
			w.visit(untyped(a))
		}
	}
}
