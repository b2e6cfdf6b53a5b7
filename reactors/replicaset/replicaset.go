// Package replicaset keeps each ReplicaSet at the number of pods that it asks for.
//
// It is the reactor to read first. This file has the two halves of any reactor: keys, which says whom a change
// concerns, and decide, which compares what is with what should be. grow.go and shrink.go make and delete pods,
// departures.go finds whom a new pod replaces, and status.go reports the result. What it shares with
// StatefulSets and DaemonSets is in package replica.
package replicaset

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/ownership"
	"wake/reactors/replica"
	"wake/schemas/apps"
	"wake/schemas/core"
)

// New makes the reactor. Its keys are ReplicaSets.
func New() loop.Reactor {
	return loop.Reactor{Name: "replicaset", Version: 1, Keys: keys, Decide: decide}
}

// Pods is how ReplicaSets hold their pods.
var Pods = ownership.Relation[*appsv1.ReplicaSet, *corev1.Pod]{
	Owners:    apps.ReplicaSets,
	Children:  core.Pods,
	Selector:  func(rs *appsv1.ReplicaSet) *metav1.LabelSelector { return rs.Spec.Selector },
	Adoptable: replica.Active,
}

func keys(v *view.View, c view.Change) []loop.Key {
	return replica.Keys(Pods, v, c)
}

type pod = replica.Pod

// set is one ReplicaSet and its pods, as one decision sees them.
type set struct {
	view.Entry[*appsv1.ReplicaSet]
	ownership.Family[*corev1.Pod]
	in    loop.Input
	owner *replica.Owner
	// active are the members that count as replicas.
	active []pod
}

func decide(in loop.Input) loop.Decision {
	rs, ok := view.Get(in.View, apps.ReplicaSets, in.Key.Namespace, in.Key.Name)
	if !ok {
		return loop.Decision{}
	}
	s := &set{Entry: rs, Family: Pods.Family(in.View, rs), in: in, owner: replica.OwnerOf(in, rs, rs.Object.Spec.MinReadySeconds)}
	for _, p := range s.Members {
		if replica.Active(p.Object) {
			s.active = append(s.active, p)
		}
	}
	work := slices.Concat(s.Releases, s.podChanges())
	d := loop.Decision{Guards: []loop.Guard{{Subject: rs.Subject, Version: rs.Version}}, WakeAt: s.owner.NextAvailable(s.active)}
	if until := s.holdUntil(); until.After(in.Now) {
		d.WakeBy(until)
	}

	// The work's own events bring the set back here, so its status can wait and be written once. That also lets a
	// current observedGeneration mean "done, or refused". After a refusal it goes first, as what follows one is dropped.
	if len(work) == 0 || s.refusal() != nil {
		d.Add(s.report()...)
	}
	d.Add(work[:min(len(work), loop.MaxChanges-len(d.Changes))]...)
	return d
}

func (s *set) podChanges() []loop.Change {
	switch missing := s.missing(); {
	case len(s.Adoptions) > 0:
		return s.Adoptions // they may be all that is missing
	case missing > 0 && !s.holdUntil().After(s.in.Now):
		return s.grow(missing)
	case missing < 0:
		return s.shrink(-missing)
	}
	return nil
}

// missing is how many pods the set should make or, if negative, delete. One that is on its way out does neither.
func (s *set) missing() int {
	if s.owner.Leaving() {
		return 0
	}
	return int(*s.Object.Spec.Replicas) - len(s.active)
}
