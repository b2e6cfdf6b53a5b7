package replica

import (
	"cmp"
	"time"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/event"
)

// Places tells where a pod that is gone stood, in a set whose pods are not interchangeable: under a name, or on a node.
type Places func(*view.Tombstone) string

// predecessor is the last pod to have gone from a place.
type predecessor struct {
	*view.Tombstone
	// failures counts the pods of the latest template, up to this one, that went from there in a row with nothing left to stop.
	failures int
}

func (o *Owner) predecessor(places Places, place string) predecessor {
	if o.past == nil {
		o.past = map[string]predecessor{}
		for t := range o.in.View.DeletedChildren(o.set.Object.GetUID()) {
			last := predecessor{Tombstone: t}
			if t.Marks.Deleting == 0 && t.Marks.Created > o.set.Marks.Template {
				last.failures = o.past[places(t)].failures + 1
			}
			o.past[places(t)] = last
		}
	}
	return o.past[place]
}

// Replacing blames a pod's creation on the deletion of the last in its place, if that came after the cause that it has.
func (o *Owner) Replacing(create loop.Change, places Places, place string) loop.Change {
	last := o.predecessor(places, place)
	if last.Tombstone == nil {
		return create
	}
	if left := cmp.Or(last.Marks.Deleting, last.Deleted); left > create.Cause {
		return create.CausedBy(left).Because("replaces %s, which was deleted", last.Subject.Name)
	}
	return create
}

// Clear deletes a pod that has ended, which makes room for another. The first in a place goes at once. Each further one
// is kept for twice as long, or pods that their node rejects would flood the log.
func (o *Owner) Clear(d *loop.Decision, p Pod, places Places, place string) {
	const longestWait = 15 * time.Minute
	if failures := o.predecessor(places, place).failures; failures > 0 && p.Marks.Created > o.set.Marks.Template {
		wait := min(time.Second<<min(failures-1, 10), longestWait)
		if due := p.Object.CreationTimestamp.Add(wait); due.After(o.in.Now) {
			d.WakeBy(due)
			return
		}
	}
	d.Add(o.Delete(p.Object).CausedBy(p.Marks.Ready).Because("it ended in phase %s, and is in the way of a new one", p.Object.Status.Phase))
}

// LastMove is the latest event at which one of the set's pods came, went or changed its standing, or 0.
func (o *Owner) LastMove(pods []Pod) (last event.Seq) {
	for _, p := range pods {
		last = max(last, Standing(p.Marks))
	}
	for t := range o.in.View.DeletedSince(max(last, o.set.Version)) {
		if t.Controller == o.set.Object.GetUID() {
			return t.Deleted
		}
	}
	return last
}
