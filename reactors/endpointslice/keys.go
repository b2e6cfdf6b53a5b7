package endpointslice

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/discovery"
)

func keys(v *view.View, c view.Change) []loop.Key {
	switch c.Kind {
	case core.Services.Kind:
		return []loop.Key{c.Subject}
	case discovery.EndpointSlices.Kind:
		return append(serviceOf(c.Old), serviceOf(c.New)...)
	case core.Pods.Kind:
		if before, after, _ := view.Objects(c, core.Pods); podMatters(c, before, after) {
			return selecting(v, c.Subject.Namespace, before, after)
		}
	case core.Nodes.Kind:
		if before, after, _ := view.Objects(c, core.Nodes); before == nil || after == nil || zoneOf(before) != zoneOf(after) {
			return servedFrom(v, c.Subject.Name)
		}
	}
	return nil
}

func serviceOf(slice *view.Any) []loop.Key {
	if slice == nil {
		return nil
	}
	set := slice.Object.GetLabels()
	if set[discoveryv1.LabelManagedBy] != managedBy || set[discoveryv1.LabelServiceName] == "" {
		return nil
	}
	return []loop.Key{core.Services.Subject(slice.Subject.Namespace, set[discoveryv1.LabelServiceName])}
}

func podMatters(c view.Change, before, after *corev1.Pod) bool {
	if addressOf(before) != addressOf(after) {
		return true
	}
	if addressOf(after) == "" {
		return false
	}
	was, is := c.Old.Marks, c.New.Marks
	return was.Ready != is.Ready || was.Labels != is.Labels || was.Deleting != is.Deleting || was.Spec != is.Spec
}

// selecting finds the Services that select any of the pods, of which some may be nil.
func selecting(v *view.View, namespace string, pods ...*corev1.Pod) (keys []loop.Key) {
	for _, pod := range pods {
		if pod == nil {
			continue
		}
		for key, value := range pod.Labels {
			for service := range view.Indexed(v, core.Services, core.Selecting(namespace, key, value)) {
				if matches(service.Object, pod) {
					keys = append(keys, service.Subject)
				}
			}
		}
	}
	slices.SortFunc(keys, loop.Key.Compare)
	return slices.Compact(keys)
}

func matches(service *corev1.Service, pod *corev1.Pod) bool {
	return core.SelectsPods(service) && labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(pod.Labels))
}

func servedFrom(v *view.View, node string) (keys []loop.Key) {
	for pod := range view.OnNode(v, core.Pods, node) {
		keys = append(keys, selecting(v, pod.Object.Namespace, pod.Object)...)
	}
	return keys
}
