package deputy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"wake/projections"
	"wake/projections/view"
	"wake/reactors/assumed"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// life is one pod in a plan. A StatefulSet's pod shares its subject with its replacement.
type life struct {
	subject event.Subject
	// planned is true of a pod that the plan makes, and false of one that the cluster has.
	planned bool
}

// forecast fills in a plan from what happened on its fork.
func forecast(plan *report.Plan, fork *projections.Fork, readable func(event.Subject) bool) {
	plan.Pods, plan.Events = []report.PlannedPod{}, []*event.Event{}
	told, deleted := map[life]bool{}, map[event.Subject]bool{}
	for _, m := range fork.Events {
		shown := readable(m.Subject)
		if problem := (report.Caveat{Subject: m.Subject, Message: m.Data.Reason}); isRefusal(&m.Event) && !slices.Contains(plan.Problems, problem) {
			if !shown {
				problem = report.Caveat{Message: "a write that follows from these manifests would be refused, on an object that you may not read"}
			}
			plan.Problems = append(plan.Problems, problem)
		}
		if shown {
			plan.Events = append(plan.Events, &m.Event)
		} else {
			plan.Hidden++
		}
		if shown && deletesClaim(&m.Event) {
			plan.DeletedClaims = append(plan.DeletedClaims, report.Caveat{Subject: m.Subject, Message: m.Data.Reason})
		}
		if m.Subject.Resource != core.Pods.Resource() {
			continue
		}
		l := life{m.Subject, deleted[m.Subject] || fork.Base().Lookup(m.Subject) == nil}
		if m.Data.Op == event.Delete {
			deleted[m.Subject] = true
		}
		if told[l] {
			continue
		}
		told[l] = true
		// A new pod comes of the caller's own manifests, so its fate is told even if they could not read it.
		if pod, ok := fateOf(l, fork); ok && (shown || l.planned) {
			plan.Pods = append(plan.Pods, pod)
		}
	}
	plan.Problems = slices.Compact(plan.Problems)
}

// isRefusal recognises the note that the loop leaves when admission refuses a reactor's change.
func isRefusal(ev *event.Event) bool {
	return ev.Data.Op == event.Note && loop.IsRefusal(strings.TrimPrefix(ev.Type, event.TypePrefix))
}

// deletesClaim recognises the request, which every claim's deletion begins with since it has a finalizer.
func deletesClaim(ev *event.Event) bool {
	claims := core.PersistentVolumeClaims
	return ev.Subject.Resource == claims.Resource() && ev.Type == event.TypePrefix+claims.GVK.Kind+event.DeletionRequested
}

// fateOf compares a pod at the fork's two ends. It reports false if the plan makes no difference to whether it runs.
func fateOf(l life, fork *projections.Fork) (report.PlannedPod, bool) {
	s := l.subject
	before, existed := view.Get(fork.Base(), core.Pods, s.Namespace, s.Name)
	after, exists := view.Get(fork.View(), core.Pods, s.Namespace, s.Name)
	existed = existed && !l.planned
	switch {
	case existed && (!exists || after.Object.UID != before.Object.UID || after.Marks.Deleting != before.Marks.Deleting):
		return report.PlannedPod{Subject: s, Fate: report.PodStops, Node: before.Object.Spec.NodeName}, true
	case !exists || after.Marks.Deleting != 0:
		return report.PlannedPod{}, false
	case after.Object.Status.Phase != corev1.PodPending:
		return report.PlannedPod{Subject: s, Fate: report.PodStarts, Node: after.Object.Spec.NodeName}, !existed || before.Object.Status.Phase == corev1.PodPending
	}
	pod := report.PlannedPod{Subject: s, Fate: report.PodPending, Node: after.Object.Spec.NodeName, Reason: "no scheduler takes it"}
	if note, ok := after.LastNote(assumed.Blocked); ok {
		pod.Reason = note.Reason
	} else if scheduled := core.PodCondition(&after.Object.Status, corev1.PodScheduled); scheduled != nil && scheduled.Message != "" {
		pod.Reason = scheduled.Message
	}
	return pod, !existed
}
