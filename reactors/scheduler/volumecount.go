package scheduler

import (
	corev1 "k8s.io/api/core/v1"

	"wake/projections/claims"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
)

// mounts counts the pods that use each claim, by node and driver. It is filled when it is first needed.
type mounts struct {
	users map[berth]map[event.Subject]int
	// moves is how many of the cluster's the counts reflect.
	moves int
}

type berth struct {
	node   *node
	driver string
}

// filterVolumeCount keeps a pod off the nodes that would have more of a driver's volumes than the driver allows there.
func filterVolumeCount(c *cluster, p *pod) filter {
	own := core.PodClaims(p.Pod)
	if len(own) == 0 {
		return nil
	}
	wanted := map[string]map[event.Subject]bool{}
	for _, claim := range own {
		driver := c.driverOf(claim)
		if wanted[driver] == nil {
			wanted[driver] = map[event.Subject]bool{}
		}
		wanted[driver][claim] = true
	}
	return requireRoom(func(n *node) bool {
		for driver, own := range wanted {
			registered := claims.Registration(c.view, driver, n.Name)
			if registered == nil || registered.Allocatable == nil || registered.Allocatable.Count == nil {
				continue
			}
			present, added := c.mountsAt(berth{n, driver}), 0
			for claim := range own {
				added += oneIf(present[claim] == 0)
			}
			if added > 0 && len(present)+added > int(*registered.Allocatable.Count) {
				return false
			}
		}
		return true
	}, "too many volumes", "node(s) exceed max volume count")
}

// driverOf names the CSI driver that serves a claim, or the provisioner that is going to, or gives "".
func (c *cluster) driverOf(claim event.Subject) string {
	pvc, ok := view.Get(c.view, core.PersistentVolumeClaims, claim.Namespace, claim.Name)
	if !ok {
		return ""
	}
	pv, bound := claims.VolumeOf(c.view, pvc.Object)
	if bound && pv.Object.Spec.CSI != nil {
		return pv.Object.Spec.CSI.Driver
	}
	if class, ok := claims.ClassOf(c.view, pvc.Object); ok && !bound {
		return class.Object.Provisioner
	}
	return ""
}

func (c *cluster) mountsAt(b berth) map[event.Subject]int {
	m := &c.mounts
	if m.users == nil {
		m.users = map[berth]map[event.Subject]int{}
		for entry := range view.List(c.view, core.Pods, "") {
			if n := c.nodeOf(entry.Object); n != nil {
				c.countMounts(entry.Object, n, 1)
			}
		}
	}
	for ; m.moves < len(c.moves); m.moves++ {
		move := c.moves[m.moves]
		c.countMounts(move.pod.Pod, move.node, move.by)
	}
	return m.users[b]
}

func (c *cluster) countMounts(p *corev1.Pod, n *node, by int) {
	for _, claim := range core.PodClaims(p) {
		b := berth{n, c.driverOf(claim)}
		if c.mounts.users[b] == nil {
			c.mounts.users[b] = map[event.Subject]int{}
		}
		users := c.mounts.users[b]
		if users[claim] += by; users[claim] == 0 {
			delete(users, claim)
		}
	}
}
