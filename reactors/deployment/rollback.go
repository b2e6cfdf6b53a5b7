package deployment

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/apps"
	"wake/schemas/event"
)

const (
	// rolledBackKey is the revision that was last undone. The one after it is the rollback, which is never undone in turn.
	rolledBackKey = "wake/rolled-back-revision"
	// changeCauseKey is what `kubectl rollout history` shows. It belongs to a template, and goes back with it.
	changeCauseKey = "kubernetes.io/change-cause"
)

// Rollback makes the reactor that undoes a rollout which passes its progress deadline, where a Deployment asks for that.
func Rollback() loop.Reactor {
	return loop.Reactor{Name: "rollback", Version: 1, Keys: rollbackKeys, Decide: decideRollback}
}

func rollbackKeys(_ *view.View, c view.Change) []loop.Key {
	if _, d, _ := view.Objects(c, apps.Deployments); d != nil && apps.OptedIn(d, apps.RollbackOnFailure) && apps.Stalled(d) {
		return []loop.Key{c.Subject}
	}
	return nil
}

func decideRollback(in loop.Input) (d loop.Decision) {
	deployment, ok := view.Get(in.View, apps.Deployments, in.Key.Namespace, in.Key.Name)
	if !ok || !apps.OptedIn(deployment.Object, apps.RollbackOnFailure) || !apps.Stalled(deployment.Object) {
		return d
	}
	// Only a stall of this template counts, and only one that came after the annotation.
	stall := deployment.Marks.Progress
	p := newPlan(in, deployment, replicaSets.Family(in.View, deployment).Members)
	if stall < max(p.Marks.Template, p.Marks.Options) || p.current == nil || p.Object.Spec.Paused || p.leaving() {
		return d
	}
	failed := p.current.revision()
	stalled := fmt.Sprintf("revision %d made no progress for %ds", failed, *p.Object.Spec.ProgressDeadlineSeconds)
	switch {
	case len(p.old) == 0:
		d.Add(p.notRolledBack(stalled + ", and there is no earlier one to go back to").CausedBy(stall))
	case p.Object.Annotations[rolledBackKey] == strconv.Itoa(int(failed-1)):
		d.Add(p.notRolledBack(stalled + ", and is itself a rollback, so it is left as it is").CausedBy(stall))
	default:
		target := slices.MaxFunc(p.old, byMerit)
		reason := fmt.Sprintf("rolled back to revision %d, since %s", target.revision(), stalled)
		if f, ok := obstacle(in); ok {
			reason += ": " + words(f)
		}
		d.Add(loop.Update(apps.Deployments, p.undone(target)).CausedBy(stall).Because("%s", reason).
			Noticing(event.Notice{Warning: true, Reason: "RolledBack", Message: reason}))
	}
	return d
}

func (p *plan) notRolledBack(why string) loop.Change {
	return loop.Note(p.Kind, p.Object, event.Notice{Warning: true, Reason: "NotRolledBack", Message: why})
}

// byMerit ranks the sets to go back to. The revision before may have been overtaken while it was failing too, so one
// that still serves comes first, then one that has ever had a ready pod, and only then the latest.
func byMerit(a, b *draft) int {
	proof := func(s *draft) int {
		switch {
		case s.Status.AvailableReplicas > 0:
			return 2
		case s.stored.Marks.Ready != s.stored.Marks.Created:
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(proof(a), proof(b)), cmp.Compare(a.revision(), b.revision()))
}

// undone is the Deployment with an old set's template.
func (p *plan) undone(target *draft) *appsv1.Deployment {
	next := p.Object.DeepCopy()
	next.Spec.Template = *withoutHash(target.Spec.Template).DeepCopy()
	next.Annotations[rolledBackKey] = strconv.Itoa(int(p.current.revision()))
	delete(next.Annotations, changeCauseKey)
	if cause, ok := target.Annotations[changeCauseKey]; ok {
		next.Annotations[changeCauseKey] = cause
	}
	return next
}
