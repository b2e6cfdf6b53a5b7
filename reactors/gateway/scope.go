package gateway

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// routingKinds are those from which every node makes its Service rules.
var routingKinds = whole{core.Services.Kind, discovery.EndpointSlices.Kind}

// ownPods is the share of a node's own pods, and of the ConfigMaps, Secrets, claims and volumes that those use.
type ownPods struct{}

func isSource(k *kind.Kind) bool {
	return k == core.ConfigMaps.Kind || k == core.Secrets.Kind || k == core.PersistentVolumeClaims.Kind
}

func (ownPods) allows(v *view.View, node string, entry *view.Any) bool {
	if entry.Kind == core.Pods.Kind {
		return entry.Kind.Node(entry.Object) == node
	}
	if source, ok := usedAs(v, entry); ok {
		for user := range users(v, source) {
			if user == node {
				return true
			}
		}
	}
	return false
}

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

func (ownPods) list(v *view.View, node string) (subjects []event.Subject) {
	for pod := range view.OnNode(v, core.Pods, node) {
		subjects = append(append(subjects, pod.Subject), needs(v, pod.Object)...)
	}
	return subjects
}

func (ownPods) affected(v *view.View, c view.Change, touch func(node string, s event.Subject)) {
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
