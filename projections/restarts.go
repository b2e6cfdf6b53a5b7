package projections

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
)

func restartsOf(s event.Subject) key { return space(restartSpace).subject(s).end() }

// indexRestarts files the events that raise a pod's count of restarts, as they may be few among its others.
func (f *fold) indexRestarts(c view.Change, seq event.Seq) {
	if before, after, _ := view.Objects(c, core.Pods); before != nil && after != nil && restartCount(after) > restartCount(before) {
		f.set(restartsOf(c.Subject).seq(seq), nil)
	}
}

func restartCount(pod *corev1.Pod) (total int) {
	for _, status := range core.ContainerStatuses(pod) {
		total += int(status.RestartCount)
	}
	return total
}

// Restarts yields the events that told of a restart in the pod that a query names. An error is the last thing yielded.
func (p *Projection) Restarts(q Query) iter.Seq2[event.Seq, error] {
	return func(yield func(event.Seq, error) bool) {
		for turn, err := range p.turns(restartsOf(q.Subject).between(q.After, q.Through), direction(q.NewestFirst)) {
			if !yield(turn.Seq, err) {
				return
			}
		}
	}
}
