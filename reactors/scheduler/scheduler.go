// Package scheduler puts pods on nodes.
//
// It has one key, and one decision takes every waiting pod in turn: filters say which nodes fit, and why the others
// do not; scores rank those that fit; the pod is then counted on the best, so that the next pod sees it there.
// A pod that fits nowhere may preempt pods of lower priority. It is told why it waits, and is tried again when
// something changes that could let it in. One whose volumes have yet to be made is bound once they are.
package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

type podEntry = view.Entry[*corev1.Pod]

// New makes the reactor.
func New() loop.Reactor {
	return loop.Reactor{Name: "scheduler", Version: 3, Keys: keys, Independent: true, Decide: decide}
}

func decide(in loop.Input) (d loop.Decision) {
	queue := waiting(in.View)
	if len(queue) == 0 {
		return d
	}
	c, lots := newCluster(in.View), lotsFor(in)
	c.promised = c.nominees(queue)
	var unplaced []failure
	var dismissals, preparations []loop.Change
	var doubtful []loop.Change // a refusal drops all that follows it, so what was refused before goes last
	room := func() int {
		return loop.MaxChanges - len(d.Changes) - len(dismissals) - len(preparations) - len(doubtful)
	}
	for _, entry := range queue {
		if room() <= 0 {
			break
		}
		p := newPod(entry.Object)
		c.beginTurn(p)
		outcome := c.filter(p)
		if len(outcome.fit) == 0 {
			f := c.fail(entry, p, outcome)
			switch unplaced = append(unplaced, f); {
			case f.remedy == nil:
			case slices.ContainsFunc(f.remedy.victims, deletionRefused):
				doubtful = append(doubtful, c.preempt(entry, p, f.remedy, in.Now)...)
			default:
				dismissals = append(dismissals, c.preempt(entry, p, f.remedy, in.Now)...)
			}
			continue
		}
		if resume := c.turnedDown(p, outcome); in.Now.Before(resume) {
			d.WakeBy(resume)
			continue
		}
		best, reason := c.settle(p, outcome, lots(entry))
		switch {
		case c.lacksVolumes(p) && c.selectionRefused(p):
			doubtful = append(doubtful, c.await(entry, p, best, reason, in.Now)...)
		case c.lacksVolumes(p):
			preparations = append(preparations, c.await(entry, p, best, reason, in.Now)...)
		case lastRefusedBind(entry) == 0:
			d.Add(bind(entry, best.Name, reason))
		default:
			doubtful = append(doubtful, bind(entry, best.Name, reason))
		}
		c.place(p, best)
	}
	d.Changes = slices.Concat(d.Changes, reports(c, unplaced, room(), in.Now), dismissals, preparations, doubtful)
	d.Changes = d.Changes[:min(len(d.Changes), loop.MaxChanges)] // the next decision ends the rest of a pod's victims
	d.Guards = c.guards()
	return d
}

// waits reports whether the pod is this scheduler's to place now.
func waits(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.Spec.SchedulerName == corev1.DefaultSchedulerName &&
		len(pod.Spec.SchedulingGates) == 0 && pod.DeletionTimestamp == nil && !core.PodFinished(pod)
}

// waiting lists the pods to place, by priority and then by age. Those whose bind was refused come after all others.
func waiting(v *view.View) (queue []podEntry) {
	for entry := range view.Indexed(v, core.Pods, core.Unscheduled) {
		if waits(entry.Object) {
			queue = append(queue, entry)
		}
	}
	slices.SortFunc(queue, func(a, b podEntry) int {
		return cmp.Or(
			cmp.Compare(lastRefusedBind(a), lastRefusedBind(b)),
			byImportance(a, b),
		)
	})
	return queue
}

// lastRefusedBind is the note that admission would not let the pod be bound, or 0.
func lastRefusedBind(entry podEntry) event.Seq {
	note, _ := entry.LastNote(loop.VerbBind.RefusalType())
	return note.Seq
}

func deletionRefused(entry podEntry) bool {
	_, refused := entry.LastNote(loop.VerbDelete.RefusalType())
	return refused
}

// bind is caused by the pod's creation however long the pod waited, so its whole life has one root.
func bind(entry podEntry, node, reason string) loop.Change {
	pod := entry.Object
	notice := event.Notice{Reason: "Scheduled", Message: fmt.Sprintf("Successfully assigned %s/%s to %s", pod.Namespace, pod.Name, node)}
	return loop.Bind(pod, node).As(event.PodScheduled).CausedBy(entry.Marks.Created).Because("%s", reason).Noticing(notice)
}
