package lifecycle

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	podresources "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

const reasonEvicted = "Evicted"

const (
	// criticalPriority is the lowest of the two system classes, whose pods are never evicted.
	criticalPriority = 2_000_000_000
	// triflingDisk is too little to evict a pod for. A disk that something else has filled stops no pod that way.
	triflingDisk = 10 << 20
)

// Usage is how many bytes of a resource a pod uses.
type Usage struct {
	Pod   *corev1.Pod
	Bytes int64
}

// Victim chooses the pod to evict from a node that is short of memory or ephemeral storage, and words the reason.
// Pods that use more than they requested go first, then those of lower priority, then those furthest over their requests.
func Victim(resource corev1.ResourceName, usages []Usage) (victim *corev1.Pod, reason string, found bool) {
	priority := func(u Usage) int32 { return ptr.Deref(u.Pod.Spec.Priority, 0) }
	requested := func(u Usage) int64 {
		return units(resource, podresources.PodRequests(u.Pod, podresources.PodResourcesOptions{})[resource])
	}
	excess := func(u Usage) int64 { return u.Bytes - requested(u) }
	over := func(u Usage) int64 { return min(max(excess(u), 0), 1) }

	usages = slices.DeleteFunc(slices.Clone(usages), func(u Usage) bool {
		return priority(u) >= criticalPriority || u.Bytes == 0 || resource == corev1.ResourceEphemeralStorage && u.Bytes < triflingDisk
	})
	if len(usages) == 0 {
		return nil, "", false
	}
	first := slices.MinFunc(usages, func(a, b Usage) int {
		return cmp.Or(cmp.Compare(over(b), over(a)), cmp.Compare(priority(a), priority(b)), cmp.Compare(excess(b), excess(a)), cmp.Compare(a.Pod.UID, b.Pod.UID))
	})
	return first.Pod, fmt.Sprintf("The node was low on resource: %s. The pod was using %dMi, and had requested %dMi.",
		resource, first.Bytes>>20, requested(first)>>20), true
}

// Evictable reports whether evicting the pod would end it any sooner.
func (s *State) Evictable() bool {
	return s.Eviction == "" && (s.Ending == nil || s.Ending.Deleted)
}

// Cleared reports whether the pod holds nothing of the node any more.
func (s *State) Cleared() bool { return s.TearDown.Done && len(s.Held) == 0 }
