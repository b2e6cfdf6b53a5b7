// Package disruption works out how many pods a PodDisruptionBudget lets go, and keeps each budget's status at that.
//
// The status only reports. Evictions and the scheduler count for themselves, so they never act on an old one.
package disruption

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/replica"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/policy"
)

// New makes the reactor. Its keys are PodDisruptionBudgets.
func New() loop.Reactor {
	return loop.Reactor{Name: "disruption", Version: 1, Keys: keys, Decide: decide}
}

func keys(v *view.View, c view.Change) (keys []loop.Key) {
	if c.Kind == policy.PodDisruptionBudgets.Kind {
		return []loop.Key{c.Subject}
	}
	if c.Old != nil && c.New != nil && standing(c.Old) == standing(c.New) {
		return nil
	}
	if before, after, ok := view.Objects(c, core.Pods); ok {
		for _, pod := range []*corev1.Pod{before, after} {
			if pod == nil {
				continue
			}
			for _, b := range Over(v, pod) {
				keys = append(keys, b.Subject)
			}
		}
	} else if _, scales := replicasOf(v, c.Latest()); scales {
		for b := range view.List(v, policy.PodDisruptionBudgets, c.Subject.Namespace) {
			keys = append(keys, b.Subject)
		}
	}
	return keys
}

// standing is the last event that changed a pod or a workload in a way that matters to a budget.
func standing(entry *view.Any) event.Seq {
	if entry.Kind == core.Pods.Kind {
		return replica.Standing(entry.Marks)
	}
	return max(entry.Marks.Spec, entry.Marks.Owners)
}

func decide(in loop.Input) (d loop.Decision) {
	b, ok := view.Get(in.View, policy.PodDisruptionBudgets, in.Key.Namespace, in.Key.Name)
	if !ok {
		return d
	}
	count := CountOf(in.View, b.Object)
	status := count.Status(in.Now)
	if equality.Semantic.DeepEqual(&status, &b.Object.Status) {
		return d
	}
	next := b.Object.DeepCopy()
	next.Status = status
	d.Add(loop.UpdateStatus(policy.PodDisruptionBudgets, next).CausedBy(count.cause(in.View, b)).Because("%s", count).Noticing(count.notices()...))
	return d
}

// cause is the edit of the budget, if it has yet to be counted, or else the last change to its pods or their workloads.
func (c *Count) cause(v *view.View, b Entry) event.Seq {
	latest := b.Marks.Spec
	if b.Object.Status.ObservedGeneration != b.Object.Generation {
		return latest
	}
	for _, pod := range c.pods {
		latest = max(latest, replica.Standing(pod.Marks))
	}
	for _, workload := range c.workloads {
		latest = max(latest, standing(workload))
	}
	if latest > b.Version {
		return latest
	}
	// Nothing that is there has changed since the last count, so a pod has gone.
	for gone := range v.DeletedSince(b.Version) {
		if gone.Subject.Resource == core.Pods.Resource() && gone.Subject.Namespace == b.Subject.Namespace {
			return gone.Deleted
		}
	}
	return latest
}

// notices point out a budget that may not do what its author meant, once for each spec.
func (c *Count) notices() []event.Notice {
	switch first := c.budget.Status.ObservedGeneration != c.budget.Generation; {
	case !first:
	case c.Unknown != nil:
		return []event.Notice{{Warning: true, Reason: "CalculateExpectedPodCountFailed", Message: c.Unknown.Error()}}
	case c.unmanaged:
		return []event.Notice{{
			Warning: true, Reason: "UnmanagedPods",
			Message: "some of its pods have no controller, so they are not among those expected; give minAvailable as a number",
		}}
	case len(c.pods) == 0:
		return []event.Notice{{Reason: "NoPods", Message: "No matching pods found"}}
	}
	return nil
}
