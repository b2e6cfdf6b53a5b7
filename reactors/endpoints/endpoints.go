// Package endpoints keeps the legacy Endpoints kind in step with EndpointSlices, in both directions.
//
// Traffic follows the slices alone. So a Service that has a selector gets its Endpoints as a copy of its slices, after
// they are committed and while the nodes already act on them. For one that has none, mirror.go goes the other way.
package endpoints

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/discovery"
)

// New makes the reactor that copies slices into Endpoints. Its keys are Services.
func New() loop.Reactor {
	return loop.Reactor{Name: "endpoints", Version: 1, Keys: keys, Decide: decide}
}

type (
	serviceEntry   = view.Entry[*corev1.Service]
	endpointsEntry = view.Entry[*corev1.Endpoints]
	sliceEntry     = view.Entry[*discoveryv1.EndpointSlice]
)

var apiService = core.Services.Subject(metav1.NamespaceDefault, "kubernetes")

func keys(_ *view.View, c view.Change) (keys []loop.Key) {
	switch c.Kind {
	case core.Services.Kind, core.Endpoints.Kind:
		return []loop.Key{core.Services.Subject(c.Subject.Namespace, c.Subject.Name)}
	case discovery.EndpointSlices.Kind:
		for _, side := range []*view.Any{c.Old, c.New} {
			if side != nil && side.Object.GetLabels()[discoveryv1.LabelServiceName] != "" {
				keys = append(keys, core.Services.Subject(c.Subject.Namespace, side.Object.GetLabels()[discoveryv1.LabelServiceName]))
			}
		}
	}
	return keys
}

func decide(in loop.Input) (d loop.Decision) {
	service, served := view.Get(in.View, core.Services, in.Key.Namespace, in.Key.Name)
	have, exists := view.Get(in.View, core.Endpoints, in.Key.Namespace, in.Key.Name)
	switch {
	case exists && have.Marks.Deleting != 0:
	case served && (in.Key == apiService || core.SelectsPods(service.Object)):
		d.Add(copySlices(in.View, service, have)...)
	case !exists:
	case !served:
		// Endpoints may be written before their Service is, so its mere absence is no reason to delete them.
		if deletion := in.View.LastDeletion(in.Key, have.Marks.Created); deletion != 0 || core.IsCopiedFromSlices(have.Object) {
			d.Add(loop.Delete(have.Kind, have.Object).CausedBy(max(deletion, have.Marks.Created)).Because("its Service is gone"))
			d.Guards = []loop.Guard{{Subject: in.Key}}
		}
	case core.IsCopiedFromSlices(have.Object):
		left := have.Object.DeepCopy()
		delete(left.Labels, core.EndpointsManagedByLabel)
		d.Add(loop.UpdateMetadata(have.Kind, left).CausedBy(service.Marks.Spec).Because("the Service selects no pods any more, so it is left as it is"))
	}
	return d
}

// copySlices is given a zero entry if the Service has no Endpoints.
func copySlices(v *view.View, service serviceEntry, have endpointsEntry) []loop.Change {
	const reason = "it lists what the Service's EndpointSlices do"
	sources := sourcesOf(v, service)
	if len(sources) == 0 { // a Service always has one, so its first is on the way
		return nil
	}
	cause := service.Marks.Labels
	for _, slice := range sources {
		cause = max(cause, slice.Version)
	}
	want := &corev1.Endpoints{ObjectMeta: metav1.ObjectMeta{Namespace: service.Object.Namespace, Name: service.Object.Name}}
	if have.Object != nil {
		want = have.Object.DeepCopy()
	}
	want.Labels = labelsFor(service)
	delete(want.Annotations, corev1.EndpointsOverCapacity)
	var truncated bool
	if want.Subsets, truncated = subsetsOf(sources); truncated {
		metav1.SetMetaDataAnnotation(&want.ObjectMeta, corev1.EndpointsOverCapacity, "truncated")
	}
	switch {
	case have.Object == nil && !leaving(v, service):
		return []loop.Change{loop.Create(core.Endpoints, want).CausedBy(max(cause, v.LastDeletion(core.Endpoints.SubjectOf(want), cause))).Because(reason)}
	case have.Object != nil && !equality.Semantic.DeepEqual(want, have.Object):
		for t := range v.DeletedChildren(service.Object.UID) {
			cause = max(cause, t.Deleted)
		}
		if cause < have.Version { // someone has edited it
			cause = have.Version
		}
		return []loop.Change{loop.Update(core.Endpoints, want).CausedBy(cause).Because(reason)}
	}
	return nil
}

// sourcesOf lists the slices that Wake keeps for a Service.
func sourcesOf(v *view.View, service serviceEntry) []sliceEntry {
	return slices.DeleteFunc(slicesOf(v, service.Subject), func(slice sliceEntry) bool {
		if service.Subject == apiService {
			return slice.Object.Name != apiService.Name
		}
		return !metav1.IsControlledBy(slice.Object, service.Object) || slice.Object.Labels[discoveryv1.LabelManagedBy] != discovery.SliceController
	})
}

func slicesOf(v *view.View, service loop.Key) []sliceEntry {
	named := labels.SelectorFromValidatedSet(labels.Set{discoveryv1.LabelServiceName: service.Name})
	return slices.Collect(view.Select(v, discovery.EndpointSlices, service.Namespace, named))
}

func labelsFor(service serviceEntry) map[string]string {
	if service.Subject == apiService {
		return map[string]string{discoveryv1.LabelSkipMirror: "true"}
	}
	set := map[string]string{}
	maps.Copy(set, service.Object.Labels)
	set[core.EndpointsManagedByLabel] = core.EndpointsController
	if delete(set, corev1.IsHeadlessService); service.Object.Spec.ClusterIP == corev1.ClusterIPNone {
		set[corev1.IsHeadlessService] = ""
	}
	return set
}

// leaving reports whether the Service's namespace is being deleted, and so takes nothing new.
func leaving(v *view.View, service serviceEntry) bool {
	namespace, ok := view.Get(v, core.Namespaces, "", service.Subject.Namespace)
	return ok && namespace.Marks.Deleting != 0
}
