package replicaset

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
)

// report writes the status, if it has changed.
func (s *set) report() []loop.Change {
	status := s.status()
	if equality.Semantic.DeepEqual(status, s.Object.Status) {
		return nil
	}
	next := s.Object.DeepCopy()
	next.Status = status
	change := loop.UpdateStatus(apps.ReplicaSets, next).CausedBy(s.statusCause(&status))
	if note := s.refusal(); note != nil {
		return []loop.Change{change.Because("has %d of %d pods: %s", status.Replicas, *next.Spec.Replicas, note.Reason)}
	}
	return []loop.Change{change.Because("has %d of %d pods: %d ready, %d available",
		status.Replicas, *next.Spec.Replicas, status.ReadyReplicas, status.AvailableReplicas)}
}

func (s *set) status() appsv1.ReplicaSetStatus {
	status := appsv1.ReplicaSetStatus{ObservedGeneration: s.Object.Generation, Conditions: s.conditions()}
	template := labels.SelectorFromValidatedSet(s.Object.Spec.Template.Labels)
	for _, p := range s.active {
		status.Replicas++
		if template.Matches(labels.Set(p.Object.Labels)) {
			status.FullyLabeledReplicas++
		}
		if core.PodReady(p.Object) {
			status.ReadyReplicas++
		}
		if s.owner.Available(p.Object) {
			status.AvailableReplicas++
		}
	}
	return status
}

// statusCause finds the event behind the most telling difference between the stored status and this one.
func (s *set) statusCause(status *appsv1.ReplicaSetStatus) event.Seq {
	was, refusal := &s.Object.Status, s.refusal()
	switch {
	case refusal != nil && !equality.Semantic.DeepEqual(status.Conditions, was.Conditions):
		return refusal.Seq
	case status.ObservedGeneration != was.ObservedGeneration:
		return max(s.Marks.Spec, s.Marks.Deleting)
	case status.ReadyReplicas > was.ReadyReplicas:
		return s.latest(func(p pod) (event.Seq, bool) { return max(p.Marks.Ready, p.Marks.Owners), core.PodReady(p.Object) })
	case status.AvailableReplicas > was.AvailableReplicas:
		return s.latest(func(p pod) (event.Seq, bool) { return p.Marks.Ready, s.owner.Available(p.Object) })
	case status.Replicas < was.Replicas:
		if departures := s.unanswered(); len(departures) > 0 {
			return departures[0].seq
		}
	case status.ReadyReplicas < was.ReadyReplicas: // a pod fell ill, or a replacement is not ready yet
		return s.latest(func(p pod) (event.Seq, bool) { return p.Marks.Ready, !core.PodReady(p.Object) })
	}
	return s.latest(func(p pod) (event.Seq, bool) { return max(p.Marks.Owners, p.Marks.Labels), true })
}

// latest is the newest mark among the active pods that qualify or, if none does, that of the spec.
func (s *set) latest(mark func(pod) (seq event.Seq, qualifies bool)) event.Seq {
	var newest event.Seq
	for _, p := range s.active {
		if seq, ok := mark(p); ok {
			newest = max(newest, seq)
		}
	}
	if newest == 0 {
		return s.Marks.Spec
	}
	return newest
}

// refusal is the note that says why the set has the wrong number of pods, or nil.
func (s *set) refusal() *view.Note {
	noteType := loop.VerbCreate.RefusalType()
	if missing := s.missing(); missing == 0 {
		return nil
	} else if missing < 0 {
		noteType = loop.VerbDelete.RefusalType()
	}
	note, ok := s.LastNote(noteType)
	// An older note is about a gap that has been closed, unless the condition has stood ever since.
	if ok && (note.Seq > max(s.Marks.Spec, s.Marks.Ready) || Failure(s.Object).Reason == noteType) {
		return &note
	}
	return nil
}

// Failure is a ReplicaSet's ReplicaFailure condition, or else zero.
func Failure(rs *appsv1.ReplicaSet) appsv1.ReplicaSetCondition {
	if i := slices.IndexFunc(rs.Status.Conditions, isFailure); i >= 0 {
		return rs.Status.Conditions[i]
	}
	return appsv1.ReplicaSetCondition{}
}

func isFailure(c appsv1.ReplicaSetCondition) bool { return c.Type == appsv1.ReplicaSetReplicaFailure }

func (s *set) conditions() []appsv1.ReplicaSetCondition {
	conditions := slices.DeleteFunc(slices.Clone(s.Object.Status.Conditions), isFailure)
	note := s.refusal()
	if note == nil {
		return conditions
	}
	failure := Failure(s.Object)
	if failure.Reason != note.Type {
		failure = appsv1.ReplicaSetCondition{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Reason: note.Type,
			LastTransitionTime: metav1.NewTime(note.Time.Truncate(time.Second)),
		}
	}
	failure.Message = note.Reason
	return append(conditions, failure)
}
