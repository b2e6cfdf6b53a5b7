package scheduler

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// failure is a pod that fitted nowhere when it was tried, after so many binds.
type failure struct {
	podEntry
	message string
	binds   int
	// remedy is where preemption makes room for it, or nil.
	remedy *candidate
}

func (c *cluster) fail(entry podEntry, p *pod, o *outcome) failure {
	f := failure{podEntry: entry, message: o.whyNone(), binds: len(c.placed)}
	if o.blocked == "" && len(o.refused) > 0 {
		var why string
		f.remedy, why = c.preemption(p, o.refused)
		f.message = fmt.Sprintf("%s preemption: %s.", f.message, why)
	}
	return f
}

// reports tells pods why they wait, and where they are nominated, in at most so many changes.
func reports(c *cluster, unplaced []failure, room int, now time.Time) (changes []loop.Change) {
	for _, f := range unplaced {
		if len(changes) >= room {
			break
		}
		if f.binds < len(c.placed) && f.remedy == nil {
			// Later binds may have changed the reasons, or have brought the pod that this one must be near.
			p := newPod(f.Object)
			outcome := c.filter(p)
			if len(outcome.fit) > 0 {
				continue
			}
			if f = c.fail(f.podEntry, p, outcome); f.remedy != nil {
				continue
			}
		}
		if change, differs := f.report(now); differs {
			changes = append(changes, change)
		}
	}
	return changes
}

func (f failure) report(now time.Time) (loop.Change, bool) {
	eventType, nominated := event.PodUnschedulable, ""
	if f.remedy != nil {
		eventType, nominated = event.PodNominated, f.remedy.node.Name
	}
	want := corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: f.message,
		ObservedGeneration: f.Object.Generation, LastTransitionTime: metav1.NewTime(now),
	}
	if have := core.PodCondition(&f.Object.Status, corev1.PodScheduled); have != nil && have.Status == want.Status {
		if have.Reason == want.Reason && have.Message == want.Message && f.Object.Status.NominatedNodeName == nominated {
			return loop.Change{}, false
		}
	}
	warning := event.Notice{Warning: true, Reason: "FailedScheduling", Message: f.message}
	return tell(f.podEntry, want, nominated).As(eventType).Because("%s", f.message).Noticing(warning), true
}

// tell sets a waiting pod's condition, and the node to which it is nominated.
func tell(entry podEntry, want corev1.PodCondition, nominated string) loop.Change {
	pod := entry.Object.DeepCopy()
	pod.Status.NominatedNodeName = nominated
	if have := core.PodCondition(&pod.Status, corev1.PodScheduled); have != nil {
		if have.Status == want.Status {
			want.LastTransitionTime = have.LastTransitionTime
		}
		*have = want
	} else {
		pod.Status.Conditions = append(pod.Status.Conditions, want)
	}
	return loop.UpdateStatus(core.Pods, pod).CausedBy(entry.Marks.Created)
}
