package statefulset

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/replica"
	"wake/schemas/apps"
	"wake/schemas/core"
)

// step makes and deletes pods. An ordered set does one thing at a time, and only while all before that pod are well.
func (s *set) step() {
	if s.ordered() {
		if s.fill() && s.trim() {
			s.roll()
		}
		return
	}
	// Deletions go first, so that they are made even if a creation is refused.
	s.trim()
	s.roll()
	s.fill()
}

func (s *set) ordered() bool {
	return s.Object.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement
}

func (s *set) well(m member) bool { return replica.Active(m.Object) && s.owner.Available(m.Object) }

// byName tells a set's pods apart by their names, which outlast them.
func byName(t *view.Tombstone) string { return t.Subject.Name }

// fill makes the missing pods from the lowest number up, and reports whether all that are wanted are well.
func (s *set) fill() bool {
	whole := true
	for ordinal := s.wanted.Start; ordinal < s.wanted.End && len(s.work.Changes) < loop.MaxChanges; ordinal++ {
		m, exists := s.member(ordinal)
		switch {
		case !exists:
			s.create(ordinal)
		case s.well(m):
			continue
		case m.Marks.Deleting != 0:
		case core.PodFinished(m.Object):
			s.owner.Clear(&s.work, m.Pod, byName, m.Subject.Name)
		case m.Object.Spec.NodeName == "": // it may be waiting for a claim that someone has deleted
			s.provide(m.Subject.Name, func(claim loop.Change) loop.Change {
				return claim.CausedBy(max(m.Marks.Created, s.in.View.LastDeletion(claim.Subject(), m.Marks.Created)))
			})
		}
		if whole = false; s.ordered() {
			break
		}
	}
	return whole
}

// trim deletes the pods that are not wanted from the highest number down, and reports whether there are none.
func (s *set) trim() bool {
	surplus := slices.DeleteFunc(slices.Clone(s.members), func(m member) bool { return s.wanted.Has(m.ordinal) })
	unwell := slices.IndexFunc(surplus, func(m member) bool { return !s.well(m) })
	for i, m := range slices.Backward(surplus) {
		// One that is unwell may be so because of an earlier one, and then waits for that to recover.
		if m.Marks.Deleting == 0 && (!s.ordered() || s.well(m) || i == unwell) {
			s.work.Add(s.owner.Delete(m.Object).CausedBy(max(s.Marks.Scale, m.Marks.Owners)).
				Because("StatefulSet %s wants %d pods, numbered from %d", s.Object.Name, *s.Object.Spec.Replicas, s.wanted.Start))
		}
		if s.ordered() {
			break
		}
	}
	return len(surplus) == 0
}

// roll deletes the highest pod above the partition that is out of date, once all above it are new and well.
func (s *set) roll() {
	if s.Object.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		return
	}
	for ordinal := s.wanted.End - 1; ordinal >= s.wanted.Start+apps.Partition(s.Object); ordinal-- {
		m, exists := s.member(ordinal)
		if exists && replica.Active(m.Object) && m.revision() != s.history.Latest.Name {
			cause := s.Marks.Template
			if m.Marks.Labels != m.Marks.Created { // a pod that was made below the partition is younger than the template, but not to blame
				cause = max(cause, m.Marks.Labels)
			}
			s.work.Add(s.owner.Delete(m.Object).CausedBy(cause).
				Because("it is the next to be replaced by one of revision %d", s.history.Latest.Revision))
			return
		}
		if !exists || !s.well(m) {
			return
		}
	}
}
