// Package statefulset keeps each StatefulSet's numbered pods, and a claim of each template for each of them.
//
// steps.go says which pods to make and delete next, identity.go what makes a pod the one with its number,
// claims.go who owns its claims, and status.go reports the result.
package statefulset

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/ownership"
	"wake/reactors/replica"
	"wake/reactors/revision"
	"wake/schemas/apps"
	"wake/schemas/core"
)

// New makes the reactor. Its keys are StatefulSets.
func New() loop.Reactor {
	return loop.Reactor{Name: "statefulset", Version: 1, Keys: keys, Decide: decide}
}

func selector(s *appsv1.StatefulSet) *metav1.LabelSelector { return s.Spec.Selector }

var (
	pods      = ownership.Relation[*appsv1.StatefulSet, *corev1.Pod]{Owners: apps.StatefulSets, Children: core.Pods, Selector: selector}
	revisions = revision.Keeper[*appsv1.StatefulSet]{
		Relation: ownership.Relation[*appsv1.StatefulSet, *appsv1.ControllerRevision]{
			Owners: apps.StatefulSets, Children: apps.ControllerRevisions, Selector: selector,
		},
		HashLabel: "controller.kubernetes.io/hash",
		Counters: func(s *appsv1.StatefulSet) (int64, *int32) {
			return s.Status.ObservedGeneration, s.Status.CollisionCount
		},
	}
)

func keys(v *view.View, c view.Change) []loop.Key {
	switch {
	case c.Kind == apps.ControllerRevisions.Kind:
		return revisions.Keys(v, c)
	case c.Kind == core.PersistentVolumeClaims.Kind && (c.Old == nil || c.New == nil || c.Old.Marks.Owners != c.New.Marks.Owners):
		return namesakes(v, c)
	case c.Kind == core.Pods.Kind && c.New == nil:
		return append(pods.Keys(v, c), namesakes(v, c)...) // a stranger may have held a name that a set needs
	}
	return replica.Keys(pods, v, c)
}

// namesakes are the sets that a pod or claim may be named after: db, of db-0 and of data-db-0.
func namesakes(v *view.View, c view.Change) (keys []loop.Key) {
	rest := c.Subject.Name[:max(0, strings.LastIndexByte(c.Subject.Name, '-'))]
	for ; rest != ""; _, rest, _ = strings.Cut(rest, "-") {
		if key := apps.StatefulSets.Subject(c.Subject.Namespace, rest); v.Lookup(key) != nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// member is a pod with its number.
type member struct {
	replica.Pod
	ordinal int
}

func (m member) revision() string { return m.Object.Labels[appsv1.StatefulSetRevisionLabel] }

// set is one StatefulSet and its pods, as one decision sees them.
type set struct {
	view.Entry[*appsv1.StatefulSet]
	in      loop.Input
	owner   *replica.Owner
	history *revision.History
	wanted  apps.Ordinals
	// members are in the order of their numbers, whether those are wanted or not.
	members []member
	work    loop.Decision
}

func decide(in loop.Input) loop.Decision {
	entry, ok := view.Get(in.View, apps.StatefulSets, in.Key.Namespace, in.Key.Name)
	if !ok {
		return loop.Decision{}
	}
	s := &set{Entry: entry, in: in, owner: replica.OwnerOf(in, entry, entry.Object.Spec.MinReadySeconds), wanted: apps.OrdinalsOf(entry.Object)}
	if s.owner.Leaving() {
		return loop.Decision{}
	}
	s.history = revisions.History(in, entry)
	family := s.muster()

	s.work.WakeAt = s.owner.NextAvailable(family.Members)
	for _, m := range s.members {
		s.mendIdentity(m)
		s.mendClaims(m)
	}
	s.spareClaims()
	s.step()
	s.work.Add(s.history.Prune(*s.Object.Spec.RevisionHistoryLimit, s.uses)...)
	return s.history.Decision(family, s.standing(s.owner.LastMove(family.Members)), s.work)
}

// muster finds the members. A pod needs one of the set's names to be one, as well as its labels.
func (s *set) muster() ownership.Family[*corev1.Pod] {
	named := pods
	named.Adoptable = func(p *corev1.Pod) bool {
		_, ok := apps.Ordinal(s.Object, p.Name)
		return ok
	}
	family := named.Family(s.in.View, s.Entry)
	for _, p := range family.Members {
		if ordinal, ok := apps.Ordinal(s.Object, p.Subject.Name); ok {
			s.members = append(s.members, member{p, ordinal})
		}
	}
	slices.SortFunc(s.members, func(a, b member) int { return cmp.Compare(a.ordinal, b.ordinal) })
	return family
}

func (s *set) member(ordinal int) (member, bool) {
	i, ok := slices.BinarySearchFunc(s.members, ordinal, func(m member, ordinal int) int { return cmp.Compare(m.ordinal, ordinal) })
	if !ok {
		return member{}, false
	}
	return s.members[i], true
}

func (s *set) uses(r *appsv1.ControllerRevision) bool {
	return r.Name == s.Object.Status.CurrentRevision || slices.ContainsFunc(s.members, func(m member) bool { return m.revision() == r.Name })
}
