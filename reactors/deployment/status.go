package deployment

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/replicaset"
	"wake/schemas/apps"
	"wake/schemas/event"
)

// report writes the status and the revision, if they have changed. The revision is an annotation, but goes through
// the status subresource so that the generation does not move.
func (p *plan) report() []loop.Change {
	if p.statusCanWait() {
		return nil
	}
	status := p.counts()
	p.setCondition(&status, p.availability(&status))
	turn := p.advance(&status)
	p.relayFailure(&status)

	revision := p.Object.Annotations[revisionKey]
	if p.current != nil && !p.leaving() {
		revision = p.current.Annotations[revisionKey]
	}
	if revision == p.Object.Annotations[revisionKey] && equality.Semantic.DeepEqual(status, p.Object.Status) {
		return nil
	}
	next := p.Object.DeepCopy()
	next.Status = status
	if revision != "" {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, revisionKey, revision)
	}
	return []loop.Change{p.explain(loop.UpdateStatus(apps.Deployments, next), turn, &status)}
}

// statusCanWait reports whether a ReplicaSet is about to change the counts again, and nothing calls for a status sooner.
func (p *plan) statusCanWait() bool {
	_, refused := p.LastNoteFunc(func(n view.Note) bool { return n.Seq > p.Marks.Spec && n.Type != event.RolloutStuck })
	collided := p.collisions != p.Object.Status.CollisionCount
	return p.moving() && !p.starting && !p.edited() && !p.overdue() && !refused && !collided
}

// moving reports whether some set has a spec that it has not acted on, or gets one from this decision.
func (p *plan) moving() bool {
	return slices.ContainsFunc(p.sets, func(s *draft) bool { return s.unsettled() || !s.exists() || s.size() != s.storedSize() })
}

// explain gives a change of status its type, cause and reason.
func (p *plan) explain(c loop.Change, turn string, status *appsv1.DeploymentStatus) loop.Change {
	c = c.Because("%d of %d pods are up to date, %d are old, and %d available",
		status.UpdatedReplicas, p.wanted(), status.Replicas-status.UpdatedReplicas, status.AvailableReplicas)
	if turn == "" {
		return c.CausedBy(p.statusCause())
	}
	c = c.As(turn).CausedBy(p.Marks.Template)
	switch revision := p.current.revision(); turn {
	case event.RolloutStarted:
		return c.Because("revision %d rolls out as ReplicaSet %s", revision, p.current.Name)
	case event.RolloutCompleted:
		return c.Because("revision %d has all its %d pods available", revision, p.wanted())
	case event.RolloutStalled:
		return c.Because("revision %d has made no progress for %ds: %s", revision, *p.Object.Spec.ProgressDeadlineSeconds, c.Reason)
	}
	return c
}

// statusCause is for a status that marks no turn in a rollout: it answers an edit, or sums up the ReplicaSets.
func (p *plan) statusCause() event.Seq {
	if p.edited() {
		return p.Version
	}
	if note := p.creationRefused(); note != nil {
		return note.Seq
	}
	cause := p.Marks.Spec
	for _, s := range p.sets {
		if s.exists() {
			cause = max(cause, s.stored.Version)
		}
	}
	for t := range p.in.View.DeletedChildren(p.Object.UID) {
		cause = max(cause, t.Deleted)
	}
	return cause
}

// counts is the status with its numbers brought up to date, and its conditions as they were.
func (p *plan) counts() appsv1.DeploymentStatus {
	status := appsv1.DeploymentStatus{
		ObservedGeneration: p.Object.Generation,
		CollisionCount:     p.collisions,
		Conditions:         slices.Clone(p.Object.Status.Conditions),
		Replicas:           sum(p.sets, func(s *draft) int32 { return s.Status.Replicas }),
		ReadyReplicas:      sum(p.sets, func(s *draft) int32 { return s.Status.ReadyReplicas }),
		AvailableReplicas:  sum(p.sets, func(s *draft) int32 { return s.Status.AvailableReplicas }),
	}
	status.UnavailableReplicas = max(0, sum(p.sets, (*draft).size)-status.AvailableReplicas)
	if p.current != nil {
		status.UpdatedReplicas = p.current.Status.Replicas
	}
	return status
}

type condition = appsv1.DeploymentCondition

func (p *plan) availability(status *appsv1.DeploymentStatus) condition {
	c := condition{Type: appsv1.DeploymentAvailable}
	if _, floor := p.limits(); status.AvailableReplicas >= floor {
		c.Status, c.Reason, c.Message = corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability."
	} else {
		c.Status, c.Reason, c.Message = corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability."
	}
	return c
}

// relayFailure shows why a set cannot make or delete pods, preferring the current one's reason.
func (p *plan) relayFailure(status *appsv1.DeploymentStatus) {
	for _, s := range append([]*draft{p.current}, p.old...) {
		if s == nil {
			continue
		}
		if f := replicaset.Failure(s.ReplicaSet); f.Type != "" {
			p.setCondition(status, condition{Type: appsv1.DeploymentReplicaFailure, Status: f.Status, Reason: f.Reason, Message: f.Message})
			return
		}
	}
	removeCondition(status, appsv1.DeploymentReplicaFailure)
}

// setCondition leaves a condition that says the same as it is, unless c has a LastUpdateTime.
// One that changes moves to the end of the list, as in Kubernetes.
func (p *plan) setCondition(status *appsv1.DeploymentStatus, c condition) {
	was := findCondition(status, c.Type)
	if c.LastUpdateTime.IsZero() && c.Status == was.Status && c.Reason == was.Reason && c.Message == was.Message {
		return
	}
	c.LastUpdateTime, c.LastTransitionTime = p.now(), p.now()
	if c.Status == was.Status {
		c.LastTransitionTime = was.LastTransitionTime
	}
	removeCondition(status, c.Type)
	status.Conditions = append(status.Conditions, c)
}

// findCondition gives zero if there is none of that type.
func findCondition(status *appsv1.DeploymentStatus, conditionType appsv1.DeploymentConditionType) condition {
	for _, c := range status.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return condition{}
}

func removeCondition(status *appsv1.DeploymentStatus, conditionType appsv1.DeploymentConditionType) {
	status.Conditions = slices.DeleteFunc(status.Conditions, func(c condition) bool { return c.Type == conditionType })
}

// now is as precise as a stored time.
func (p *plan) now() metav1.Time { return metav1.NewTime(p.in.Now.Truncate(time.Second)) }
