package revision

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"wake/reactors/loop"
	"wake/reactors/ownership"
	"wake/schemas/apps"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Standing is what a workload has found of its pods.
type Standing struct {
	// Next is a copy of the workload with the status that it should have, but for the rollout's condition.
	Next kind.Object
	// Complete means that it has just the pods that it wants, all of the latest revision and available.
	Complete bool
	// Cause is the last event to have changed that, and Summary says it in words.
	Cause   event.Seq
	Summary string
}

// Decision puts a workload's decision together: its latest revision, then its status, then the work on its pods.
// The status precedes the work, since a refusal drops all that follows it.
func (h *History) Decision(pods ownership.Family[*corev1.Pod], standing Standing, work loop.Decision) loop.Decision {
	// What is adopted may be all that seemed to be missing, so the rest waits for it.
	changes := slices.Concat(h.family.Adoptions, pods.Adoptions)
	if len(changes) == 0 {
		changes = slices.Concat(h.family.Releases, pods.Releases, h.record, h.report(standing), work.Changes)
	}
	return loop.Decision{
		Changes: changes[:min(len(changes), loop.MaxChanges)], WakeAt: work.WakeAt,
		Guards: []loop.Guard{{Subject: h.workload.Subject, Version: h.workload.Version}},
	}
}

// report writes the status, if it has changed. Each revision's rollout starts once and completes at most once,
// and both events name the change of template as their cause, which is how a replay finds the request.
func (h *History) report(s Standing) []loop.Change {
	marks, rollout := h.workload.Marks, apps.RolloutOf(h.workload.Object)
	change := loop.Change{Verb: loop.VerbUpdateStatus, Kind: h.workload.Kind, Object: s.Next}
	switch {
	case rollout.Revision != h.Latest.Revision:
		apps.SetRollout(s.Next, apps.Rollout{Revision: h.Latest.Revision}, h.in.Now)
		change = change.As(event.RolloutStarted).CausedBy(marks.Template).Because("revision %d is %s", h.Latest.Revision, h.Latest.Name)
	case s.Complete && !rollout.Complete:
		apps.SetRollout(s.Next, apps.Rollout{Revision: rollout.Revision, Complete: true}, h.in.Now)
		change = change.As(event.RolloutCompleted).CausedBy(marks.Template).Because("revision %d %s", rollout.Revision, s.Summary)
	case equality.Semantic.DeepEqual(s.Next, h.workload.Object):
		return nil
	case h.edited:
		change = change.CausedBy(marks.Spec).Because("%s", s.Summary)
	default:
		change = change.CausedBy(max(s.Cause, marks.Spec)).Because("%s", s.Summary)
	}
	return []loop.Change{change}
}
