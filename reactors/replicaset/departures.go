package replicaset

import (
	"cmp"
	"slices"

	"wake/projections/view"
	"wake/reactors/replica"
	"wake/schemas/core"
	"wake/schemas/event"
)

// departure is the event at which a pod stopped counting as a replica.
type departure struct {
	seq event.Seq
	pod string
	how string
}

// losses picks the departures, newest first, that are to blame for some of the missing pods.
func (s *set) losses(missing int) []departure {
	departures := s.unanswered()
	uncounted := int(s.Object.Status.Replicas) - len(s.active)
	for i, d := range departures {
		// What left before the latest scale was most likely scaled away, unless the status has yet to miss it.
		if i == missing || (d.seq < s.Marks.Scale && i >= uncounted) {
			return departures[:i]
		}
	}
	return departures
}

// unanswered lists, newest first, the departures that no pod names as its origin.
func (s *set) unanswered() []departure {
	var all []departure
	answered := map[event.Seq]bool{}
	for _, p := range s.Members {
		answered[p.Marks.Origin] = true
		if !replica.Active(p.Object) {
			all = append(all, departureOf(p))
		}
	}
	for _, p := range slices.Concat(s.Strangers, s.strays()) {
		answered[p.Marks.Origin] = true
		all = append(all, departure{p.Marks.Labels, p.Subject.Name, "was relabelled"})
	}
	gone := slices.Collect(s.in.View.DeletedChildren(s.Object.UID))
	for _, t := range gone {
		answered[t.Marks.Origin] = true
	}
	for _, t := range gone {
		if !answered[t.Marks.Ready] { // if it is, the pod failed and was replaced before it was deleted
			all = append(all, departure{cmp.Or(t.Marks.Deleting, t.Deleted), t.Subject.Name, "was deleted"})
		}
	}
	all = slices.DeleteFunc(all, func(d departure) bool { return answered[d.seq] })
	slices.SortStableFunc(all, func(a, b departure) int { return cmp.Compare(b.seq, a.seq) })
	return all
}

func departureOf(p pod) departure {
	if core.PodFinished(p.Object) && (p.Marks.Deleting == 0 || p.Marks.Ready < p.Marks.Deleting) {
		return departure{p.Marks.Ready, p.Subject.Name, "ended in phase " + string(p.Object.Status.Phase)}
	}
	return departure{p.Marks.Deleting, p.Subject.Name, "was deleted"}
}

// strays are pods that the set made and that name it no longer. No index leads to them, so they are looked for only
// when there is a gap that a new scale does not explain.
func (s *set) strays() []pod {
	if s.Object.Status.ObservedGeneration != s.Object.Generation || s.missing() <= 0 {
		return nil
	}
	var strays []pod
	for p := range view.Indexed(s.in.View, core.Pods, core.Strayed(s.Object.Namespace, s.owner.Prefix())) {
		if p.Marks.Labels == p.Marks.Created {
			continue
		}
		if controller, _ := Pods.Controller(p.Object); controller != s.Subject {
			strays = append(strays, p)
		}
	}
	return strays
}
