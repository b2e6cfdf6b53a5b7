package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/schemas/apiextensions"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// refusals are the notes that the loop leaves when admission turns a reactor's change away, and what each stopped.
var refusals = map[string]string{
	"FailedCreate": "a creation", "FailedDelete": "a deletion", "FailedBind": "a binding to a node",
	"FailedUpdate": "a change", "FailedUpdateMetadata": "a change",
}

// refusal reports that admission turned away a change that was to be made for an object, if it did so after an event.
// No note says that a later try got through, so the caller has to know that the work is still undone.
func (w *walk) refusal(entry *view.Any, after event.Seq) bool {
	note, ok := entry.LastNoteFunc(func(n view.Note) bool { return refusals[n.Type] != "" && n.Seq > after })
	if ok {
		f := stuck(*entry, report.StageAdmission)
		f.Evidence, f.Since = note.Seq, note.Time
		explain(&f, onRefusal, fmt.Sprintf("%s is refused by admission: %s", refusals[note.Type], note.Reason))
		w.add(f)
	}
	return ok
}

// finalizers reports what keeps an object from going once its deletion has been asked for.
func (w *walk) finalizers(entry *view.Any) {
	if entry.Marks.Deleting == 0 {
		return
	}
	w.refusal(entry, entry.Marks.Deleting)
	finalizers := slices.Clone(entry.Object.GetFinalizers())
	if namespace, ok := entry.Object.(*corev1.Namespace); ok {
		for _, finalizer := range namespace.Spec.Finalizers {
			finalizers = append(finalizers, string(finalizer))
		}
	}
	for _, finalizer := range finalizers {
		f := stuck(*entry, report.StageFinalizer)
		f.Evidence, f.Since = entry.Marks.Deleting, deletionAsked(entry.Object)
		f.Cause = "its deletion waits for the finalizer " + finalizer
		f.Next = fmt.Sprintf("see that the controller behind %s runs; if that is gone for good, remove the finalizer with %s, which skips its clean-up",
			finalizer, kubectl("edit", entry.Facts))
		if awaited, ours := w.awaited(entry, finalizer); ours {
			f.Severity, f.Next = report.SeverityWaiting, "wait; Wake removes this finalizer itself"
			for _, other := range awaited {
				w.visit(other)
			}
		}
		w.add(f)
	}
}

// awaited lists what one of Wake's own finalizers waits for.
func (w *walk) awaited(entry *view.Any, finalizer string) (all []*view.Any, ours bool) {
	switch {
	case finalizer == metav1.FinalizerDeleteDependents, finalizer == metav1.FinalizerOrphanDependents:
		return slices.Collect(w.View.Dependents(entry.Object.GetUID())), true
	case finalizer == batchv1.JobTrackingFinalizer:
		return nil, true
	case finalizer == core.ClaimProtection, finalizer == core.VolumeProtection, finalizer == core.DataProtection:
		return nil, true // the finding on the claim or volume names its user, or its node
	case finalizer == apiextensions.CleanupFinalizer && entry.Kind == apiextensions.CustomResourceDefinitions.Kind:
		return slices.Collect(w.View.OfResource(entry.Subject.Name)), true
	case finalizer == string(corev1.FinalizerKubernetes) && entry.Kind == core.Namespaces.Kind:
		for other := range w.View.All() {
			if other.Subject.Namespace == entry.Subject.Name && other.Marks.Deleting != 0 {
				all = append(all, other)
			}
		}
		return all, true
	}
	return nil, false
}

func (w *walk) node(node view.Entry[*corev1.Node]) {
	f := stuck(node, report.StageNode)
	if node.Object.Spec.Unschedulable {
		f.Severity, f.Evidence = report.SeverityWarning, node.Marks.Spec
		f.Cause, f.Next = "it is cordoned, so it takes no new pods", "when it is fit again, "+kubectl("uncordon", node.Facts)
		w.add(f)
		w.budgetsOn(node.Subject.Name)
	}
	w.nodeDown(node)
}

// nodeDown reports a node that says that it is not ready, or has fallen silent.
func (w *walk) nodeDown(node view.Entry[*corev1.Node]) {
	for _, c := range node.Object.Status.Conditions {
		if c.Type != corev1.NodeReady || c.Status == corev1.ConditionTrue || !w.admits(node.Subject) {
			continue
		}
		f := stuck(node, report.StageNode)
		f.Evidence, f.Since = node.Marks.Ready, c.LastTransitionTime.Time
		f.Cause = strings.TrimSuffix(fmt.Sprintf("node %s is not ready: %s", node.Subject.Name, c.Message), ": ")
		f.Next = "check that the machine is up and that wake runs on it, and read its output there"
		w.add(f)
	}
}
