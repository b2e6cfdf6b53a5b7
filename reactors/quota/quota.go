// Package quota works out what objects take of a ResourceQuota, and keeps each quota's status at that sum.
//
// Admission adds to the status in the very commit that stores an object. What is left for the reactor is the first
// count, and giving back what has been deleted or has finished.
package quota

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	amounts "k8s.io/apiserver/pkg/quota/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas"
	"wake/schemas/apiextensions"
	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Entry is a quota in a view.
type Entry = view.Entry[*corev1.ResourceQuota]

// New makes the reactor. Its keys are ResourceQuotas.
func New() loop.Reactor {
	return loop.Reactor{Name: "quota", Version: 1, Keys: keys, Decide: decide}
}

func keys(v *view.View, c view.Change) (keys []loop.Key) {
	counted := c.Subject.Resource
	if c.Kind == apiextensions.CustomResourceDefinitions.Kind {
		counted = c.Subject.Name
	} else if !c.Kind.Namespaced || c.Old != nil && c.New != nil && standing(c.Old) == standing(c.New) {
		return nil
	}
	for q := range view.List(v, core.ResourceQuotas, c.Subject.Namespace) {
		if q.Subject == c.Subject || bounds(q.Object, counted) {
			keys = append(keys, q.Subject)
		}
	}
	return keys
}

// standing is the last event that may have changed what an object takes, or what a quota says.
func standing(entry *view.Any) event.Seq {
	switch obj := entry.Object.(type) {
	case *corev1.Pod:
		if core.PodFinished(obj) {
			return entry.Marks.Ready
		}
		return max(entry.Marks.Spec, entry.Marks.Deleting)
	case *corev1.Service, *corev1.PersistentVolumeClaim, *corev1.ResourceQuota:
		return entry.Version
	}
	return entry.Marks.Created
}

func decide(in loop.Input) (d loop.Decision) {
	q, ok := view.Get(in.View, core.ResourceQuotas, in.Key.Namespace, in.Key.Name)
	if !ok {
		return d
	}
	if bounds(q.Object, pods) {
		for pod := range view.List(in.View, core.Pods, in.Key.Namespace) {
			if end, terminating := writtenOff(pod.Object); terminating && end.After(in.Now) {
				d.WakeBy(end)
			}
		}
	}
	status, was := Count(in.View, q.Object, in.Now), q.Object.Status
	if amounts.Equals(status.Hard, was.Hard) && amounts.Equals(status.Used, was.Used) {
		return d
	}
	next := q.Object.DeepCopy()
	next.Status = status
	d.Add(loop.UpdateStatus(core.ResourceQuotas, next).CausedBy(cause(in.View, q)).Because("%s", Summary(status, was)))
	return d
}

// Count adds up the objects of a view. As in Kubernetes, it gives no usage for a name that nothing can use.
func Count(v *view.View, q *corev1.ResourceQuota, now time.Time) corev1.ResourceQuotaStatus {
	used := corev1.ResourceList{}
	for name := range q.Spec.Hard {
		if name == corev1.ResourceReplicationControllers || countable(v, consumerOf(name)) != nil {
			used[name] = resource.Quantity{Format: resource.DecimalSI}
		}
	}
	for _, k := range consumers(v, q) {
		for entry := range v.In(k, q.Namespace) {
			for name, amount := range usageOf(q, k.Resource(), entry.Object, now) {
				sum := used[name]
				sum.Add(amount)
				used[name] = sum
			}
		}
	}
	return corev1.ResourceQuotaStatus{Hard: q.Spec.Hard.DeepCopy(), Used: used}
}

// Counted reports whether a quota's status is a count of its present spec, as far as an object of that usage goes.
func Counted(q Entry, usage corev1.ResourceList) bool {
	for name := range usage {
		if _, ok := q.Object.Status.Used[name]; !ok {
			return false
		}
	}
	return q.Version > q.Marks.Spec && amounts.Equals(q.Object.Status.Hard, q.Object.Spec.Hard)
}

// Charges reports whether the objects of an API resource count against a quota.
func Charges(v *view.View, q *corev1.ResourceQuota, apiResource string) bool {
	return bounds(q, apiResource) && countable(v, apiResource) != nil
}

// countable finds the kind of an API resource whose objects can be counted in a namespace, or nil.
func countable(v *view.View, apiResource string) *kind.Kind {
	k := schemas.Builtin.ByResource(apiResource)
	if d, ok := view.Get(v, apiextensions.CustomResourceDefinitions, "", apiResource); ok && k == nil && apiextensions.Established(d.Object) {
		k = apiextensions.KindDefinedBy(d.Object)
	}
	if k == nil || !k.Namespaced || k.Unviewed {
		return nil
	}
	return k
}

// consumers lists the kinds that a quota bounds.
func consumers(v *view.View, q *corev1.ResourceQuota) (kinds []*kind.Kind) {
	for _, name := range check.Keys(q.Spec.Hard) {
		consumer := consumerOf(name)
		if k := countable(v, consumer); k != nil && !slices.ContainsFunc(kinds, func(k *kind.Kind) bool { return k.Resource() == consumer }) {
			kinds = append(kinds, k)
		}
	}
	return kinds
}

// cause is the edit of the quota, if it has yet to be counted, or else the last event that changed what it bounds.
func cause(v *view.View, q Entry) event.Seq {
	latest := q.Marks.Spec
	if !Counted(q, nil) {
		return latest
	}
	for _, k := range consumers(v, q.Object) {
		for entry := range v.In(k, q.Subject.Namespace) {
			if entry.Subject != q.Subject {
				latest = max(latest, standing(entry))
			}
		}
	}
	for gone := range v.DeletedSince(latest) {
		if gone.Subject.Namespace == q.Subject.Namespace && bounds(q.Object, gone.Subject.Resource) {
			return gone.Deleted
		}
	}
	return latest
}
