package scheduler

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"wake/projections/claims"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/storage"
)

type claimEntry = view.Entry[*corev1.PersistentVolumeClaim]

// need is one of a pod's claims, and how far it has come.
type need struct {
	claimEntry
	// volume is the one that it has, or is about to be bound to, or nil.
	volume *corev1.PersistentVolume
	// class is set unless the claim is bound, and node once its volume is being made there.
	class *storagev1.StorageClass
	node  string
}

// open reports whether the claim's volume still hangs on the choice of a node.
func (n need) open() bool { return n.volume == nil && n.node == "" }

// needsOf lists a pod's claims, or else says why one of them keeps it off every node.
func (c *cluster) needsOf(p *pod) (needs []need, blocked string) {
	for i := range p.Spec.Volumes {
		if !core.Claimed(&p.Spec.Volumes[i]) {
			continue
		}
		pvc, err := claims.Behind(c.view, p.Pod, &p.Spec.Volumes[i])
		if err != nil {
			return nil, err.Error()
		}
		n, blocked := c.needFor(pvc)
		if blocked != "" {
			return nil, blocked
		}
		if !slices.ContainsFunc(needs, func(other need) bool { return other.Subject == n.Subject }) {
			needs = append(needs, n)
		}
	}
	return needs, ""
}

func (c *cluster) needFor(pvc claimEntry) (n need, blocked string) {
	n, name := need{claimEntry: pvc}, pvc.Subject.Name
	pv, bound := claims.VolumeOf(c.view, pvc.Object)
	class, classed := claims.ClassOf(c.view, pvc.Object)
	switch {
	case pvc.Marks.Deleting != 0:
		return n, fmt.Sprintf("persistentvolumeclaim %q is being deleted", name)
	case pvc.Object.Status.Phase == corev1.ClaimLost:
		return n, fmt.Sprintf("persistentvolumeclaim %q has lost its persistentvolume %q", name, pvc.Object.Spec.VolumeName)
	case !bound && (pvc.Object.Spec.VolumeName != "" || !classed || !storage.WaitsForPod(class.Object)):
		return n, "pod has unbound immediate PersistentVolumeClaims"
	case slices.Contains(pvc.Object.Spec.AccessModes, corev1.ReadWriteOncePod) && c.inUse(pvc.Subject):
		return n, fmt.Sprintf("persistentvolumeclaim %q is ReadWriteOncePod, and another pod uses it", name)
	case bound:
		n.volume = pv.Object
		return n, ""
	}
	if settled, ok := c.supplies.settled[pvc.Subject]; ok {
		return settled, ""
	}
	n.class, n.node = class.Object, pvc.Object.Annotations[core.SelectedNode]
	coming := claims.Kept(c.view, pvc.Object) // the binder takes these with no word from here
	if core.TakesClassless(pvc.Object) {
		coming = append(coming, claims.Free(c.view, pvc.Object, "")...)
	}
	if len(coming) > 0 {
		n.volume = coming[0].Object
	}
	return n, ""
}

func (c *cluster) inUse(claim event.Subject) bool {
	for user := range view.Indexed(c.view, core.Pods, core.Uses(claim)) {
		if occupies(user.Object) {
			return true
		}
	}
	return slices.ContainsFunc(c.placed, func(s seat) bool { return slices.Contains(core.PodClaims(s.pod.Pod), claim) })
}

// unusableClaim says why one of a pod's claims keeps it off every node, or gives "".
func (c *cluster) unusableClaim(p *pod) string {
	_, blocked := c.needsOf(p)
	return blocked
}

// filterVolumes keeps a pod to the nodes from which all its volumes can be reached, or on which they are being made.
func filterVolumes(c *cluster, p *pod) filter {
	needs, _ := c.needsOf(p)
	var all []func(*corev1.Node) bool
	for _, n := range needs {
		if n.volume != nil {
			all = append(all, core.Reach(n.volume))
		} else if n.node != "" {
			all = append(all, func(node *corev1.Node) bool { return node.Name == n.node })
		}
	}
	if len(all) == 0 {
		return nil
	}
	reaches := func(n *node) bool {
		return !slices.ContainsFunc(all, func(reaches func(*corev1.Node) bool) bool { return !reaches(n.Node) })
	}
	return require(reaches, "cannot reach the pod's volume", "node(s) didn't match PersistentVolume's node affinity")
}

// claimGuards keeps a bind from landing after a claim's deletion. Only a pod that has a node holds that up, so the
// claim would be gone, and the pod would wait for it on the node for ever.
func (c *cluster) claimGuards() (guards []loop.Guard) {
	seen := map[event.Subject]bool{}
	for _, s := range c.placed {
		for _, claim := range core.PodClaims(s.pod.Pod) {
			if !seen[claim] {
				seen[claim], guards = true, append(guards, loop.Guard{Subject: claim, Version: c.view.Lookup(claim).Version})
			}
		}
	}
	return guards
}

// storageMatters reports whether a change to storage could let a pod in, or alter what it is told.
func storageMatters(c view.Change) bool {
	switch c.Kind {
	case core.PersistentVolumeClaims.Kind, core.PersistentVolumes.Kind:
		return redefined(c) || c.Old.Marks.Ready != c.New.Marks.Ready ||
			c.Old.Object.GetAnnotations()[core.SelectedNode] != c.New.Object.GetAnnotations()[core.SelectedNode]
	case storage.StorageClasses.Kind, storage.CSIDrivers.Kind, storage.CSINodes.Kind, storage.CSIStorageCapacities.Kind:
		return true
	}
	return false
}
