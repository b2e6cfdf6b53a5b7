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

// draft is a ReplicaSet as it will be after this decision.
type draft struct {
	// ReplicaSet is the view's own until the first edit.
	*appsv1.ReplicaSet
	// stored is zero for one that is yet to be made.
	stored view.Entry[*appsv1.ReplicaSet]
	cause  event.Seq
	reason string
}

func drafts(members []view.Entry[*appsv1.ReplicaSet]) []*draft {
	sets := make([]*draft, len(members))
	for i, rs := range members {
		sets[i] = &draft{ReplicaSet: rs.Object, stored: rs}
	}
	slices.SortFunc(sets, func(a, b *draft) int { return cmp.Compare(a.stored.Marks.Created, b.stored.Marks.Created) })
	return sets
}

func (s *draft) exists() bool { return s.stored.Object != nil }
func (s *draft) dirty() bool  { return s.ReplicaSet != s.stored.Object }
func (s *draft) size() int32  { return *s.Spec.Replicas }

func (s *draft) storedSize() int32 {
	if !s.exists() {
		return 0
	}
	return *s.stored.Object.Spec.Replicas
}

// available leaves out the pods that the set is about to delete.
func (s *draft) available() int32 { return min(s.Status.AvailableReplicas, s.size()) }

// unsettled reports whether the set has yet to act on its spec, so that its status says nothing of its pods.
func (s *draft) unsettled() bool {
	return s.exists() && s.Status.ObservedGeneration != s.Generation
}

// edit makes the draft safe to change, and records why. The last reason given is the one that is kept.
func (s *draft) edit(cause event.Seq, reason string) {
	if !s.dirty() {
		s.ReplicaSet = s.DeepCopy()
	}
	if s.Annotations == nil {
		s.Annotations = map[string]string{}
	}
	s.cause, s.reason = cause, reason
}

// number reads a numeric annotation, or gives 0 and false.
func (s *draft) number(annotation string) (int32, bool) {
	n, err := strconv.ParseInt(s.Annotations[annotation], 10, 32)
	if err != nil || n < 0 {
		return 0, false
	}
	return int32(n), true
}

func (s *draft) setNumber(annotation string, n int32) {
	s.Annotations[annotation] = strconv.Itoa(int(n))
}

func sum(sets []*draft, count func(*draft) int32) int32 {
	var total int32
	for _, s := range sets {
		total = plus(total, count(s))
	}
	return total
}

// writes turns the drafts that were edited into changes, the current set's first.
func (p *plan) writes() []loop.Change {
	var changes []loop.Change
	for _, s := range append([]*draft{p.current}, p.old...) {
		if s != nil && s.dirty() {
			changes = append(changes, p.write(s).CausedBy(s.cause).Because("%s", s.reason))
		}
	}
	return changes
}

func (p *plan) write(s *draft) loop.Change {
	change, from := loop.Update(apps.ReplicaSets, s.ReplicaSet), s.storedSize()
	switch {
	case !s.exists():
		change = loop.Create(apps.ReplicaSets, s.ReplicaSet)
	case s.size() != from:
		change = change.As(event.ReplicaSetScaled)
	}
	if s.size() == from {
		return change
	}
	direction := "up"
	if s.size() < from {
		direction = "down"
	}
	return change.Noticing(event.Notice{
		Reason: "ScalingReplicaSet", Regarding: p.Kind.Reference(p.Object),
		Message: fmt.Sprintf("Scaled %s replica set %s from %d to %d", direction, s.Name, from, s.size()),
	})
}
