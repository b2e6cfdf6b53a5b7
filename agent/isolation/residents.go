package isolation

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/projections/reach"
	"wake/projections/view"
	"wake/schemas/core"
)

// rest is how long an address stays unused while there are policies. Until another node hears that a pod is gone,
// it lets in whoever has that pod's address.
const rest = 10 * time.Second

// residents are the pods that have an address on this node.
type residents struct {
	byUID map[types.UID]*resident
	freed map[netip.Addr]time.Time
}

type resident struct {
	address netip.Addr
	// pod is as last seen, since one that is deleted by force runs on for a moment. It is nil if that was before a restart.
	pod *corev1.Pod
}

func newResidents(addresses map[types.UID]netip.Addr) residents {
	r := residents{byUID: map[types.UID]*resident{}, freed: map[netip.Addr]time.Time{}}
	for uid, address := range addresses {
		r.byUID[uid] = &resident{address: address}
	}
	return r
}

// moveIn records a pod's address, or reports false if it has to take another.
func (r *residents) moveIn(v *view.View, pod *corev1.Pod, address netip.Addr, now time.Time) bool {
	r.moveOut(pod.UID, now)
	if reach.InUse(v) && r.remembered(v, pod.UID, address, now) {
		return false
	}
	r.byUID[pod.UID] = &resident{address, pod}
	return true
}

func (r *residents) remembered(v *view.View, newcomer types.UID, address netip.Addr, now time.Time) bool {
	for pod := range view.List(v, core.Pods, "") {
		if pod.Object.UID != newcomer && !core.PodFinished(pod.Object) && pod.Object.Status.PodIP == address.String() {
			return true
		}
	}
	for _, other := range r.byUID {
		if other.address == address {
			return true
		}
	}
	return now.Sub(r.freed[address]) < rest
}

func (r *residents) moveOut(uid types.UID, now time.Time) (netip.Addr, bool) {
	gone, ok := r.byUID[uid]
	if !ok {
		return netip.Addr{}, false
	}
	delete(r.byUID, uid)
	r.freed[gone.address] = now
	return gone.address, true
}

// current lists the residents as a view has them, by address.
func (r *residents) current(v *view.View) []*resident {
	for pod := range view.List(v, core.Pods, "") {
		if known := r.byUID[pod.Object.UID]; known != nil {
			known.pod = pod.Object
		}
	}
	return slices.SortedFunc(maps.Values(r.byUID), func(a, b *resident) int { return a.address.Compare(b.address) })
}

func isolated(v *view.View, pod *corev1.Pod) bool {
	p := reach.OfPod(v, pod)
	return len(reach.Isolating(v, p, reach.Ingress))+len(reach.Isolating(v, p, reach.Egress)) > 0
}
