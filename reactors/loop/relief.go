package loop

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/scheduling"
)

// concerned gives the keys to run for a change: those that the reactor names and, if admission may now allow what it has
// refused, those that were refused a creation, which are so spared the rest of their back-off.
func (r Reactor) concerned(v *view.View, c view.Change) []Key {
	keys := r.Keys(v, c)
	if namespace, ok := relief(c); ok {
		for entry := range v.Refused() {
			if namespace == "" || namespace == entry.Subject.Namespace {
				keys = append(keys, r.Keys(v, view.Change{Kind: entry.Kind, Subject: entry.Subject, New: entry})...)
			}
		}
	}
	return keys
}

// relief reports whether a change may end a refusal, and in which namespace, if only in one.
func relief(c view.Change) (namespace string, ok bool) {
	edited := c.Old != nil && (c.New == nil || c.Old.Marks.Spec != c.New.Marks.Spec)
	switch c.Kind {
	case core.ServiceAccounts.Kind, scheduling.PriorityClasses.Kind:
		ok = c.Old == nil
	case core.LimitRanges.Kind:
		ok = c.Old == nil || edited // a new one may supply the requests that a quota demands
	case core.ResourceQuotas.Kind:
		before, after, _ := view.Objects(c, core.ResourceQuotas)
		ok = edited || before != nil && freed(before, after)
	case core.Namespaces.Kind:
		return c.Subject.Name, c.Old != nil && c.New != nil && c.Old.Marks.Labels != c.New.Marks.Labels
	default:
		ok = edited && c.Kind.GVK.Group == admissionregistrationv1.GroupName // such as a webhook that is given its CA
	}
	return c.Subject.Namespace, ok
}

func freed(before, after *corev1.ResourceQuota) bool {
	for name, was := range before.Status.Used {
		if was.Cmp(after.Status.Used[name]) > 0 {
			return true
		}
	}
	return false
}
