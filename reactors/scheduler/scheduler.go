// Package scheduler puts pods on nodes.
//
// It has one key, and one decision takes every waiting pod in turn: filters say which nodes fit, and why the others
// do not; scores rank those that fit; the pod is then counted on the best, so that the next pod sees it there.
// A pod that fits nowhere is told why, and is tried again when something changes that could let it in.
package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

type podEntry = view.Entry[*corev1.Pod]

// New makes the reactor.
func New() loop.Reactor {
	return loop.Reactor{Name: "scheduler", Version: 1, Keys: keys, Independent: true, Decide: decide}
}

func decide(in loop.Input) (d loop.Decision) {
	queue := waiting(in.View)
	if len(queue) == 0 {
		return d
	}
	c, lots := newCluster(in.View), lotsFor(in)
	var unplaced []failure
	var doubtful []loop.Change // a refusal drops all that follows it, so binds that were refused before go last
	for _, entry := range queue {
		if len(c.placed) == loop.MaxChanges {
			break
		}
		p := newPod(entry.Object)
		outcome := c.filter(p)
		if len(outcome.fit) == 0 {
			unplaced = append(unplaced, failure{entry, outcome.whyNone(), len(c.placed)})
			continue
		}
		best := c.choose(p, outcome.fit, lots(entry))
		if change := bind(entry, best.Name, outcome.whyChosen(best)); lastRefusedBind(entry) == 0 {
			d.Add(change)
		} else {
			doubtful = append(doubtful, change)
		}
		c.place(p, best)
	}
	d.Changes = slices.Concat(d.Changes, reports(c, unplaced, in.Now), doubtful)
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
			cmp.Compare(scheduling.PodPriority(b.Object), scheduling.PodPriority(a.Object)),
			cmp.Compare(a.Marks.Created, b.Marks.Created),
		)
	})
	return queue
}

// lastRefusedBind is the note that admission would not let the pod be bound, or 0.
func lastRefusedBind(entry podEntry) event.Seq {
	note, _ := entry.LastNote("Failed" + string(loop.VerbBind))
	return note.Seq
}

// bind is caused by the pod's creation however long the pod waited, so its whole life has one root.
func bind(entry podEntry, node, reason string) loop.Change {
	pod := entry.Object
	notice := event.Notice{Reason: "Scheduled", Message: fmt.Sprintf("Successfully assigned %s/%s to %s", pod.Namespace, pod.Name, node)}
	return loop.Bind(pod, node).As(event.PodScheduled).CausedBy(entry.Marks.Created).Because("%s", reason).Noticing(notice)
}

// failure is a pod that fitted nowhere when it was tried, after so many binds.
type failure struct {
	podEntry
	message string
	binds   int
}

// reports tells pods why they wait, in what room the binds have left in the decision.
func reports(c *cluster, unplaced []failure, now time.Time) (changes []loop.Change) {
	binds := len(c.placed)
	for _, f := range unplaced {
		if binds+len(changes) == loop.MaxChanges {
			break
		}
		if f.binds < binds {
			// Later binds may have changed the reasons, or have brought the pod that this one must be near.
			outcome := c.filter(newPod(f.Object))
			if len(outcome.fit) > 0 {
				continue
			}
			f.message = outcome.whyNone()
		}
		if pod, changed := markUnschedulable(f.Object, f.message, now); changed {
			warning := event.Notice{Warning: true, Reason: "FailedScheduling", Message: f.message}
			changes = append(changes, loop.UpdateStatus(core.Pods, pod).As(event.PodUnschedulable).
				CausedBy(f.Marks.Created).Because("%s", f.message).Noticing(warning))
		}
	}
	return changes
}

func markUnschedulable(pod *corev1.Pod, message string, now time.Time) (*corev1.Pod, bool) {
	want := corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message,
		ObservedGeneration: pod.Generation, LastTransitionTime: metav1.NewTime(now),
	}
	if have := core.PodCondition(&pod.Status, corev1.PodScheduled); have != nil && have.Status == want.Status {
		if have.Reason == want.Reason && have.Message == want.Message {
			return pod, false
		}
		want.LastTransitionTime = have.LastTransitionTime
	}
	pod = pod.DeepCopy()
	if have := core.PodCondition(&pod.Status, corev1.PodScheduled); have != nil {
		*have = want
	} else {
		pod.Status.Conditions = append(pod.Status.Conditions, want)
	}
	return pod, true
}
