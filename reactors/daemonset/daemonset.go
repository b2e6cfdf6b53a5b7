// Package daemonset keeps one pod of each DaemonSet on each node that is eligible for it.
//
// A decision looks once at each node and each of the set's pods. posts.go sorts them out and says what each node needs,
// roll.go replaces the pods that are out of date, pod.go makes one, and status.go reports the result.
package daemonset

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/ownership"
	"wake/reactors/replica"
	"wake/reactors/revision"
	"wake/schemas/apps"
	"wake/schemas/core"
)

// New makes the reactor. Its keys are DaemonSets.
func New() loop.Reactor {
	return loop.Reactor{Name: "daemonset", Version: 1, Keys: keys, Decide: decide}
}

const hashLabel = appsv1.DefaultDaemonSetUniqueLabelKey

func selector(ds *appsv1.DaemonSet) *metav1.LabelSelector { return ds.Spec.Selector }

var (
	pods      = ownership.Relation[*appsv1.DaemonSet, *corev1.Pod]{Owners: apps.DaemonSets, Children: core.Pods, Selector: selector}
	revisions = revision.Keeper[*appsv1.DaemonSet]{
		Relation: ownership.Relation[*appsv1.DaemonSet, *appsv1.ControllerRevision]{
			Owners: apps.DaemonSets, Children: apps.ControllerRevisions, Selector: selector,
		},
		HashLabel: hashLabel,
		Counters: func(ds *appsv1.DaemonSet) (int64, *int32) {
			return ds.Status.ObservedGeneration, ds.Status.CollisionCount
		},
	}
)

func keys(v *view.View, c view.Change) (keys []loop.Key) {
	switch {
	case c.Kind == apps.ControllerRevisions.Kind:
		return revisions.Keys(v, c)
	case c.Kind != core.Nodes.Kind:
		return replica.Keys(pods, v, c)
	case c.Old == nil || c.New == nil || lastEdit(c.Old.Marks) != lastEdit(c.New.Marks):
		for ds := range view.List(v, apps.DaemonSets, "") {
			keys = append(keys, ds.Subject)
		}
	}
	return keys
}

// set is one DaemonSet and its pods, as one decision sees them.
type set struct {
	view.Entry[*appsv1.DaemonSet]
	in      loop.Input
	owner   *replica.Owner
	history *revision.History
	posts   []*post
	// work holds the deletions, which come first so that they are made even if a creation is refused.
	work      loop.Decision
	creations []loop.Change
}

func decide(in loop.Input) loop.Decision {
	entry, ok := view.Get(in.View, apps.DaemonSets, in.Key.Namespace, in.Key.Name)
	if !ok {
		return loop.Decision{}
	}
	s := &set{Entry: entry, in: in, owner: replica.OwnerOf(in, entry, entry.Object.Spec.MinReadySeconds)}
	if s.owner.Leaving() {
		return loop.Decision{}
	}
	s.history = revisions.History(in, entry)
	family := pods.Family(in.View, entry)

	s.work.WakeAt = s.owner.NextAvailable(family.Members)
	s.survey(family.Members)
	for _, p := range s.posts {
		s.staff(p)
	}
	s.roll()
	s.work.Add(s.creations...)

	inUse := sets.New[string]()
	for _, pod := range family.Members {
		inUse.Insert(pod.Object.Labels[hashLabel])
	}
	s.work.Add(s.history.Prune(*s.Object.Spec.RevisionHistoryLimit, func(r *appsv1.ControllerRevision) bool { return inUse.Has(hashOf(r)) })...)
	return s.history.Decision(family, s.standing(s.owner.LastMove(family.Members)), s.work)
}

// hashOf is the label of a revision's pods.
func hashOf(r *appsv1.ControllerRevision) string { return cmp.Or(r.Labels[hashLabel], string(r.UID)) }

func (s *set) isUpdated(pod replica.Pod) bool {
	return pod.Object.Labels[hashLabel] == hashOf(s.history.Latest)
}
