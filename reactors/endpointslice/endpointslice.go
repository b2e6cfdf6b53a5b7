// Package endpointslice lists, in EndpointSlices, the pods behind each Service that has a selector.
//
// A decision compares the endpoints that the pods call for with those that the slices hold. Each difference is an
// edit with a cause of its own. Edits are applied in the order of their causes, and the slices are written after
// each cause, so two pods that become ready together do not share one event and one blame.
package endpointslice

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/discovery"
)

// managedBy marks the slices that are this reactor's. It leaves all others alone.
const managedBy = discovery.SliceController

// maxWrites bounds a decision's size, since each write holds a whole slice.
const maxWrites = 100

type (
	serviceEntry = view.Entry[*corev1.Service]
	podEntry     = view.Entry[*corev1.Pod]
	nodeEntry    = view.Entry[*corev1.Node]
	sliceEntry   = view.Entry[*discoveryv1.EndpointSlice]
)

// New makes the reactor, whose keys are Services.
func New() loop.Reactor {
	return loop.Reactor{Name: "endpointslice", Version: 1, Keys: keys, Decide: decide}
}

func decide(in loop.Input) (d loop.Decision) {
	service, ok := view.Get(in.View, core.Services, in.Key.Namespace, in.Key.Name)
	if !ok {
		return d // its slices go with it, as any owner's dependents do
	}
	var own []sliceEntry
	managed := labels.Set{discoveryv1.LabelServiceName: in.Key.Name, discoveryv1.LabelManagedBy: managedBy}
	for slice := range view.Select(in.View, discovery.EndpointSlices, in.Key.Namespace, managed.AsSelectorPreValidated()) {
		switch {
		case slice.Marks.Deleting != 0:
		case !core.SelectsPods(service.Object):
			d.Add(loop.Delete(slice.Kind, slice.Object).CausedBy(service.Marks.Spec).Because("the Service selects no pods any more"))
		case metav1.IsControlledBy(slice.Object, service.Object) && slice.Object.AddressType == discoveryv1.AddressTypeIPv4:
			own = append(own, slice)
		case service.Marks.Deleting == 0:
			d.Add(loop.Delete(slice.Kind, slice.Object).CausedBy(max(service.Marks.Created, slice.Marks.Owners)).
				Because("it was not made for the present Service of this name"))
		}
	}
	if core.SelectsPods(service.Object) {
		d.Add(reconcile(in, service, own)...)
	}
	d.Changes = d.Changes[:min(len(d.Changes), loop.MaxChanges)]
	return d
}

func reconcile(in loop.Input, service serviceEntry, own []sliceEntry) (changes []loop.Change) {
	drafts := newDrafts(service.Object, own, in.Rand())
	edits := compare(in.View, service, drafts.all, recall(in.View, service, own))
	if leaving(in.View, service) {
		// A new slice would be refused or would hold the deletion up, so only what is listed is kept true.
		edits = slices.DeleteFunc(edits, func(e edit) bool { return e.slice == nil || e.want != nil && !e.inPlace() })
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.cause, b.cause) })
	for len(edits) > 0 && len(changes) < maxWrites {
		sameCause := 1
		for sameCause < len(edits) && edits[sameCause].cause == edits[0].cause {
			sameCause++
		}
		writes := drafts.apply(edits[:sameCause])
		changes, edits = append(changes, writes...), edits[sameCause:]
		if slices.ContainsFunc(writes, creates) {
			break // a new slice has no version to update until this decision is committed
		}
	}
	return changes
}

// leaving reports whether the Service, or its namespace, is being deleted.
func leaving(v *view.View, service serviceEntry) bool {
	ns, ok := view.Get(v, core.Namespaces, "", service.Object.Namespace)
	return service.Marks.Deleting != 0 || ok && ns.Marks.Deleting != 0
}

func creates(c loop.Change) bool { return c.Verb == loop.VerbCreate }
