// Package deployment rolls each Deployment from one template to the next, by making and resizing ReplicaSets.
//
// A decision drafts the ReplicaSets as they should be next (revision.go), gives them their sizes (strategy.go and
// scale.go), and commits what differs, behind the Deployment's status (status.go and progress.go).
//
// Every step of a rollout names the change of template as its cause, whatever made room for that step. So a rollout has
// one root, and a scale or a crash that overlaps it is blamed only for its own pods.
//
// Three small reactors stand beside that one: stuck.go says what holds a Deployment up, and rollback.go and restart.go
// change its template if its annotations ask them to.
package deployment

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/ownership"
	"wake/reactors/replicaset"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
)

// New makes the reactor. Its keys are Deployments.
func New() loop.Reactor {
	return loop.Reactor{Name: "deployment", Version: 1, Keys: keys, Decide: decide}
}

var replicaSets = ownership.Relation[*appsv1.Deployment, *appsv1.ReplicaSet]{
	Owners:   apps.Deployments,
	Children: apps.ReplicaSets,
	Selector: func(d *appsv1.Deployment) *metav1.LabelSelector { return d.Spec.Selector },
}

func keys(v *view.View, c view.Change) []loop.Key {
	switch c.Kind {
	case apps.Deployments.Kind:
		return []loop.Key{c.Subject}
	case apps.ReplicaSets.Kind:
		return replicaSets.Keys(v, c)
	case core.Pods.Kind:
		// The Recreate strategy waits for old pods to stop, which no ReplicaSet's status tells.
		before, after, _ := view.Objects(c, core.Pods)
		if before != nil && (after == nil || core.PodFinished(after) || c.New.Marks.Owners != c.Old.Marks.Owners) {
			return deploymentOf(v, before)
		}
	}
	return nil
}

func deploymentOf(v *view.View, pod metav1.Object) []loop.Key {
	subject, _ := replicaset.Pods.Controller(pod)
	if rs := v.Lookup(subject); rs != nil {
		if key, ok := replicaSets.Controller(rs.Object); ok {
			return []loop.Key{key}
		}
	}
	return nil
}

// plan is one Deployment and the drafts of its ReplicaSets, as one decision sees them.
type plan struct {
	view.Entry[*appsv1.Deployment]
	in loop.Input
	// sets are oldest first. current is the one among them that has the template, or nil; old are the others.
	sets, old []*draft
	current   *draft
	// collisions counts the names that were tried for a ReplicaSet and found taken.
	collisions *int32
	// starting says that this decision begins a rollout.
	starting bool
}

func decide(in loop.Input) loop.Decision {
	deployment, ok := view.Get(in.View, apps.Deployments, in.Key.Namespace, in.Key.Name)
	if !ok {
		return loop.Decision{}
	}
	d := loop.Decision{Guards: []loop.Guard{{Subject: deployment.Subject, Version: deployment.Version}}}
	family := replicaSets.Family(in.View, deployment)
	work := slices.Concat(family.Releases, family.Adoptions)
	if len(work) == 0 {
		p := newPlan(in, deployment, family.Members)
		if !p.leaving() {
			p.revise()
			p.resize()
		}
		if !p.overdue() {
			d.WakeAt = p.deadline()
		}
		// The status goes first, because what follows a refused change is dropped.
		work = slices.Concat(p.report(), p.writes(), p.prune())
	}
	d.Add(work[:min(len(work), loop.MaxChanges)]...)
	return d
}

func newPlan(in loop.Input, deployment view.Entry[*appsv1.Deployment], members []view.Entry[*appsv1.ReplicaSet]) *plan {
	p := &plan{Entry: deployment, in: in, collisions: deployment.Object.Status.CollisionCount}
	p.sets = drafts(members)
	p.current = p.findCurrent()
	p.old = slices.DeleteFunc(slices.Clone(p.sets), func(s *draft) bool { return s == p.current })
	return p
}

// leaving reports whether the Deployment or its namespace is being deleted.
func (p *plan) leaving() bool {
	namespace, ok := view.Get(p.in.View, core.Namespaces, "", p.Subject.Namespace)
	return p.Marks.Deleting != 0 || (ok && namespace.Marks.Deleting != 0)
}

func (p *plan) wanted() int32 { return *p.Object.Spec.Replicas }

// edited reports whether the spec or the annotations have changed since the last status.
func (p *plan) edited() bool { return p.Object.Status.ObservedGeneration != p.Object.Generation }

// motive is the cause of a step that no scale asked for: the rollout if there is one, or else whatever last meddled
// with the ReplicaSets.
func (p *plan) motive() event.Seq {
	if p.rollingOut() {
		return p.Marks.Template
	}
	cause := p.Marks.Template
	for _, s := range p.sets {
		if s.exists() {
			cause = max(cause, s.stored.Marks.Scale, s.stored.Marks.Template, s.stored.Marks.Owners)
		} else {
			cause = max(cause, s.cause)
		}
	}
	for t := range p.in.View.DeletedChildren(p.Object.UID) {
		cause = max(cause, t.Deleted)
	}
	return cause
}
