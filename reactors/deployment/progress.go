package deployment

import (
	"fmt"
	"math"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/apps"
	"wake/schemas/event"
)

// The reasons of the Progressing condition, which is all that remembers whether a rollout is under way.
const (
	reasonCreated   = "NewReplicaSetCreated"
	reasonFound     = "FoundNewReplicaSet"
	reasonRefused   = "ReplicaSetCreateError"
	reasonUpdated   = "ReplicaSetUpdated"
	reasonStalled   = apps.ReasonStalled
	reasonCompleted = "NewReplicaSetAvailable"
	reasonPaused    = "DeploymentPaused"
	reasonResumed   = "DeploymentResumed"
)

// A pause has one reason, so its message tells whether there is a rollout to complete afterwards.
const (
	pausedAtRest    = "Deployment is paused"
	pausedInRollout = "Deployment is paused during a rollout"
)

func (p *plan) progressing() condition {
	return findCondition(&p.Object.Status, appsv1.DeploymentProgressing)
}

// rollingOut reports whether a rollout has started and not completed. A later scale or crash does not reopen it.
func (p *plan) rollingOut() bool {
	was := p.progressing()
	return p.starting || (was.Reason != "" && was.Reason != reasonCompleted && was.Message != pausedAtRest)
}

// complete reports whether the wanted pods are all there, up to date and available, and are the only ones.
func (p *plan) complete() bool {
	s, wanted := p.current, p.wanted()
	return s != nil && !p.moving() && s.size() == wanted && s.Status.Replicas == wanted && s.available() == wanted &&
		sum(p.old, func(s *draft) int32 { return max(s.size(), s.Status.Replicas) }) == 0
}

// advance brings the Progressing condition up to date. It returns the type of event if the rollout has taken a turn.
func (p *plan) advance(status *appsv1.DeploymentStatus) (turn string) {
	if p.leaving() {
		return ""
	}
	var c condition
	switch {
	case p.Object.Spec.Paused:
		c = p.paused()
	case p.starting:
		c = p.started()
	case !p.rollingOut():
		c = p.completed()
	default:
		c, turn = p.underWay(status)
	}
	if p.starting {
		turn = event.RolloutStarted
	}
	c.Type = appsv1.DeploymentProgressing
	p.setCondition(status, c)
	return turn
}

func (p *plan) underWay(status *appsv1.DeploymentStatus) (c condition, turn string) {
	was := p.progressing()
	switch refusal := p.creationRefused(); {
	case refusal != nil:
		return says(corev1.ConditionFalse, reasonRefused, "Failed to create new replica set %q: %s", p.current.Name, refusal.Reason), ""
	case p.complete():
		return p.completed(), event.RolloutCompleted
	case was.Reason == reasonPaused:
		return says(corev1.ConditionUnknown, reasonResumed, "Deployment is resumed"), ""
	case was.Reason == reasonRefused || gained(&p.Object.Status, status):
		c = says(corev1.ConditionTrue, reasonUpdated, "ReplicaSet %q is progressing.", p.current.Name)
		c.LastUpdateTime = p.now() // the deadline counts from here
		return c, event.RolloutProgressed
	case p.overdue():
		return says(corev1.ConditionFalse, reasonStalled, "ReplicaSet %q has timed out progressing.", p.current.Name), event.RolloutStalled
	}
	return says(was.Status, was.Reason, "%s", was.Message), ""
}

func (p *plan) started() condition {
	c := says(corev1.ConditionTrue, reasonCreated, "Created new replica set %q", p.current.Name)
	if p.current.exists() {
		c = says(corev1.ConditionTrue, reasonFound, "Found new replica set %q", p.current.Name)
	}
	c.LastUpdateTime = p.now()
	return c
}

func (p *plan) completed() condition {
	return says(corev1.ConditionTrue, reasonCompleted, "ReplicaSet %q has successfully progressed.", p.current.Name)
}

func (p *plan) paused() condition {
	switch was := p.progressing(); {
	case was.Reason == reasonStalled && !p.starting:
		return says(was.Status, was.Reason, "%s", was.Message) // a pause does not hide a failure
	case p.rollingOut():
		return says(corev1.ConditionUnknown, reasonPaused, pausedInRollout)
	}
	return says(corev1.ConditionUnknown, reasonPaused, pausedAtRest)
}

func says(status corev1.ConditionStatus, reason, format string, args ...any) condition {
	return condition{Status: status, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func gained(was, is *appsv1.DeploymentStatus) bool {
	return is.UpdatedReplicas > was.UpdatedReplicas || is.Replicas-is.UpdatedReplicas < was.Replicas-was.UpdatedReplicas ||
		is.ReadyReplicas > was.ReadyReplicas || is.AvailableReplicas > was.AvailableReplicas
}

// creationRefused is the note that says why the template still has no ReplicaSet, or nil.
func (p *plan) creationRefused() *view.Note {
	note, ok := p.LastNote(loop.VerbCreate.RefusalType())
	if ok && note.Seq > p.Marks.Template && p.current != nil && !p.current.exists() {
		return &note
	}
	return nil
}

// deadline is when the rollout stalls unless it makes progress, or zero if no clock is running.
func (p *plan) deadline() time.Time {
	was, seconds := p.progressing(), ptr.Deref(p.Object.Spec.ProgressDeadlineSeconds, math.MaxInt32)
	running := was.Reason == reasonCreated || was.Reason == reasonFound || was.Reason == reasonUpdated || was.Reason == reasonResumed
	if !running || seconds == math.MaxInt32 || p.Object.Spec.Paused || p.leaving() {
		return time.Time{}
	}
	// The stored time has lost its fraction of a second.
	return was.LastUpdateTime.Add(time.Duration(seconds)*time.Second + time.Second)
}

func (p *plan) overdue() bool {
	deadline := p.deadline()
	return !deadline.IsZero() && !p.in.Now.Before(deadline)
}
