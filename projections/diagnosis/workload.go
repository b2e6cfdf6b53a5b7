package diagnosis

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/projections/view"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/kind"
	"wake/schemas/report"
)

func (w *walk) deployment(d view.Entry[*appsv1.Deployment]) {
	// The latest revision comes first, since that is what a rollout waits for.
	sets := slices.Collect(view.Owned(w.View, apps.ReplicaSets, d.Object.UID))
	slices.SortStableFunc(sets, func(a, b view.Entry[*appsv1.ReplicaSet]) int {
		return cmp.Compare(apps.Revision(b.Object), apps.Revision(a.Object))
	})
	spec, status := &d.Object.Spec, &d.Object.Status
	switch {
	case d.Marks.Deleting != 0:
	case *spec.Replicas == 0:
		w.add(scaledToZero(d))
	case spec.Paused && status.UpdatedReplicas < max(status.Replicas, 1):
		f := stuck(d, report.StageRolloutPaused)
		f.Severity, f.Evidence = report.SeverityWarning, d.Marks.Spec
		f.Cause, f.Next = "it is paused, so its latest template is not rolled out", kubectl("rollout resume", d.Facts)
		w.add(f)
	case status.UpdatedReplicas < *spec.Replicas || status.Replicas > status.UpdatedReplicas:
		acted := d.Marks.Spec
		for _, rs := range sets {
			acted = max(acted, rs.Marks.Spec)
		}
		w.refusal(untyped(d), acted)
	}
	for _, rs := range sets {
		if *rs.Object.Spec.Replicas > 0 {
			w.visit(untyped(rs))
		} else {
			w.podsOf(rs.Object.UID, false) // it is as empty as it should be, but its last pods may be slow to go
		}
	}
}

func (w *walk) replicaSet(rs view.Entry[*appsv1.ReplicaSet]) {
	wanted, status := *rs.Object.Spec.Replicas, &rs.Object.Status
	if wanted == 0 && rs.Marks.Deleting == 0 && metav1.GetControllerOfNoCopy(rs.Object) == nil {
		w.add(scaledToZero(rs))
	}
	if slices.ContainsFunc(status.Conditions, func(c appsv1.ReplicaSetCondition) bool { return c.Type == appsv1.ReplicaSetReplicaFailure }) {
		w.refusal(untyped(rs), 0)
	}
	w.podsOf(rs.Object.UID, status.Replicas < wanted)
}

func scaledToZero[T kind.Object](entry view.Entry[T]) report.Finding {
	f := stuck(entry, report.StageNoPods)
	f.Severity, f.Evidence = report.SeverityWarning, entry.Marks.Scale
	f.Cause, f.Next = "it is scaled to 0, so it has no pods", "if that is not meant, "+kubectl("scale", entry.Facts, "--replicas=1")
	return f
}

// podsOf visits a controller's pods, oldest first. Those that have ended matter only while it is short of others.
func (w *walk) podsOf(controller types.UID, short bool) {
	for _, p := range slices.SortedFunc(view.Owned(w.View, core.Pods, controller), byAge) {
		if short || !core.PodFinished(p.Object) || p.Marks.Deleting != 0 {
			w.visit(untyped(p))
		}
	}
}

func byAge(a, b pod) int { return cmp.Compare(a.Marks.Created, b.Marks.Created) }
