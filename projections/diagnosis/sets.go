package diagnosis

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/report"
)

type statefulSet = view.Entry[*appsv1.StatefulSet]

func (w *walk) statefulSet(s statefulSet) {
	wanted, status := *s.Object.Spec.Replicas, &s.Object.Status
	switch {
	case s.Marks.Deleting != 0:
	case wanted == 0:
		w.add(scaledToZero(s))
	case apps.Held(s.Object):
		w.add(held(s, apps.Partition(s.Object)))
	case status.Replicas != wanted || status.UpdatedReplicas < wanted:
		w.refusal(untyped(s), w.lastAct(untyped(s)))
	}
	w.podsOf(s.Object.UID, true)
	if s.Marks.Deleting == 0 {
		w.nextInLine(s)
	}
}

// nextInLine looks for what keeps a StatefulSet from its lowest pod that is missing or unready, besides that pod's own troubles.
func (w *walk) nextInLine(s statefulSet) {
	spec, ordinals := &s.Object.Spec, apps.OrdinalsOf(s.Object)
	for ordinal := ordinals.Start; ordinal < ordinals.End; ordinal++ {
		podName := apps.PodName(s.Object, ordinal)
		p, exists := view.Get(w.View, core.Pods, s.Subject.Namespace, podName)
		switch {
		case !exists:
			for i := range spec.VolumeClaimTemplates {
				claim := w.View.Lookup(core.PersistentVolumeClaims.Subject(s.Subject.Namespace, apps.ClaimName(&spec.VolumeClaimTemplates[i], podName)))
				if claim != nil && claim.Marks.Deleting != 0 {
					w.visit(claim)
				}
			}
		case core.PodReady(p.Object) && metav1.IsControlledBy(p.Object, s.Object):
			continue
		case p.Marks.Deleting != 0 || !w.readable(p.Subject):
			w.visit(untyped(p))
		case !metav1.IsControlledBy(p.Object, s.Object):
			f := stuck(p, report.StageNoPods)
			f.Evidence, f.Cause = p.Marks.Owners, fmt.Sprintf("it has a name that %s needs, but is not one of its pods", name(s.Facts))
			f.Next = "give it the set's labels and no other controller, or " + kubectl("delete", p.Facts)
			w.add(f)
		case spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement && ordinal >= ordinals.Start+apps.Partition(s.Object) &&
			p.Object.Labels[appsv1.StatefulSetRevisionLabel] != s.Object.Status.UpdateRevision:
			f := stuck(p, report.StageRolloutPaused)
			f.Severity, f.Evidence = report.SeverityWarning, s.Marks.Template
			f.Cause = "it has an earlier template, and an ordered StatefulSet replaces no pod while one is not ready"
			f.Next = "if the latest template mends it, " + kubectl("delete", p.Facts)
			w.add(f)
		}
		return
	}
}

func (w *walk) daemonSet(ds view.Entry[*appsv1.DaemonSet]) {
	switch status := &ds.Object.Status; {
	case ds.Marks.Deleting != 0:
	case status.ObservedGeneration == ds.Object.Generation && status.DesiredNumberScheduled == 0:
		w.add(w.noNode(ds))
	case apps.Held(ds.Object):
		w.add(held(ds, 0))
	case status.ObservedGeneration != ds.Object.Generation || status.UpdatedNumberScheduled < status.DesiredNumberScheduled:
		w.refusal(untyped(ds), w.lastAct(untyped(ds)))
	}
	w.podsOf(ds.Object.UID, true)
}

// lastAct is the later of a set's last edit and its last new pod. A refusal from before that has been overcome.
func (w *walk) lastAct(set *view.Any) event.Seq {
	last := set.Marks.Spec
	for p := range view.Owned(w.View, core.Pods, set.Object.GetUID()) {
		last = max(last, p.Marks.Created)
	}
	return last
}

// noNode explains a DaemonSet for which no node is eligible.
func (w *walk) noNode(ds view.Entry[*appsv1.DaemonSet]) report.Finding {
	f := stuck(ds, report.StageNoPods)
	f.Severity, f.Evidence = report.SeverityWarning, ds.Marks.Template
	var objections []string
	eligibility := apps.EligibilityOf(ds.Object)
	for node := range view.List(w.View, core.Nodes, "") {
		if objection, _ := eligibility.Objection(node.Object); objection != "" && w.readable(node.Subject) {
			objections = append(objections, node.Subject.Name+" "+objection)
		}
	}
	f.Cause = "no node is eligible for it" + examples(objections)
	f.Next = "compare its nodeSelector, affinity and tolerations with `kubectl get nodes --show-labels` and `kubectl describe nodes`"
	return f
}

// held explains a rollout that waits for someone, behind a partition or, if there is none, under OnDelete.
func held[T kind.Object](set view.Entry[T], partition int) report.Finding {
	f := stuck(set, report.StageRolloutPaused)
	f.Severity, f.Evidence = report.SeverityWarning, set.Marks.Spec
	f.Cause, f.Next = "its update strategy is OnDelete, so pods keep an earlier template", "delete each pod when it may be replaced"
	if partition > 0 {
		f.Cause = fmt.Sprintf("its partition is %d, so the pods below that keep an earlier template", partition)
		f.Next = "to go on, lower spec.updateStrategy.rollingUpdate.partition with " + kubectl("edit", set.Facts)
	}
	return f
}
