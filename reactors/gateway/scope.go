package gateway

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// What a node may read: its own pods, the ConfigMaps, Secrets, claims and volumes that those use, and every object of these kinds.
var (
	routingKinds = []*kind.Kind{core.Services.Kind, discovery.EndpointSlices.Kind}
	sharedKinds  = append([]*kind.Kind{core.Nodes.Kind}, routingKinds...)
)

func isSource(k *kind.Kind) bool {
	return k == core.ConfigMaps.Kind || k == core.Secrets.Kind || k == core.PersistentVolumeClaims.Kind
}

// readable gives the object at a subject, if there is one and the node may read it.
func readable(v *view.View, node string, s event.Subject) *view.Any {
	entry := v.Lookup(s)
	switch {
	case entry == nil:
		return nil
	case entry.Kind == core.Pods.Kind && entry.Kind.Node(entry.Object) == node, isShared(entry.Kind):
		return entry
	}
	if source, ok := usedAs(v, entry); ok {
		for user := range users(v, source) {
			if user == node {
				return entry
			}
		}
	}
	return nil
}

func isShared(k *kind.Kind) bool { return slices.Contains(sharedKinds, k) }

// users yields the node of each pod that uses a ConfigMap, Secret or claim.
func users(v *view.View, source event.Subject) iter.Seq[string] {
	return func(yield func(string) bool) {
		for pod := range view.Indexed(v, core.Pods, core.Uses(source)) {
			if !yield(pod.Object.Spec.NodeName) {
				return
			}
		}
	}
}

// everything lists the subjects that a node may read.
func everything(v *view.View, node string) (subjects []event.Subject) {
	for _, k := range sharedKinds {
		for entry := range v.In(k, "") {
			subjects = append(subjects, entry.Subject)
		}
	}
	for pod := range view.OnNode(v, core.Pods, node) {
		subjects = append(append(subjects, pod.Subject), needs(v, pod.Object)...)
	}
	return subjects
}

// affected calls touch for each node and subject whose readable state a change of a pod or a source may have altered.
func affected(v *view.View, c view.Change, touch func(node string, s event.Subject)) {
	if isSource(c.Kind) {
		for node := range users(v, c.Subject) {
			touch(node, c.Subject)
		}
	}
	affectedVolumes(v, c, touch)
	before, after, isPod := view.Objects(c, core.Pods)
	if !isPod {
		return
	}
	// A pod's sources need sending only as it comes to a node, leaves it, or gains an ephemeral container.
	needsDiffer := before == nil || after == nil || before.Spec.NodeName != after.Spec.NodeName ||
		len(before.Spec.EphemeralContainers) != len(after.Spec.EphemeralContainers)
	for _, pod := range []*corev1.Pod{before, after} {
		if pod == nil || pod.Spec.NodeName == "" {
			continue
		}
		touch(pod.Spec.NodeName, c.Subject)
		if needsDiffer {
			for _, source := range needs(v, pod) {
				touch(pod.Spec.NodeName, source)
			}
		}
	}
}
