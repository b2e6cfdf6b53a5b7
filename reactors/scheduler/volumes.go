package scheduler

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// volumeOf finds the volume behind a claim, or else says why no node can have a pod that uses the claim.
func (c *cluster) volumeOf(claim event.Subject) (_ *corev1.PersistentVolume, blocked string) {
	pvc, ok := view.Get(c.view, core.PersistentVolumeClaims, claim.Namespace, claim.Name)
	if !ok {
		return nil, fmt.Sprintf("persistentvolumeclaim %q not found", claim.Name)
	}
	switch pv, ok := view.Get(c.view, core.PersistentVolumes, "", pvc.Object.Spec.VolumeName); {
	case pvc.Marks.Deleting != 0:
		return nil, fmt.Sprintf("persistentvolumeclaim %q is being deleted", claim.Name)
	case pvc.Object.Status.Phase == corev1.ClaimLost:
		return nil, fmt.Sprintf("persistentvolumeclaim %q has lost its persistentvolume %q", claim.Name, pvc.Object.Spec.VolumeName)
	case !ok || !core.Bound(pv.Object, pvc.Object):
		return nil, "pod has unbound immediate PersistentVolumeClaims"
	case slices.Contains(pvc.Object.Spec.AccessModes, corev1.ReadWriteOncePod) && c.inUse(claim):
		return nil, fmt.Sprintf("persistentvolumeclaim %q is ReadWriteOncePod, and another pod uses it", claim.Name)
	default:
		return pv.Object, ""
	}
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
	for _, claim := range core.PodClaims(p.Pod) {
		if _, blocked := c.volumeOf(claim); blocked != "" {
			return blocked
		}
	}
	return ""
}

// filterVolumes keeps a pod to the nodes from which all its volumes can be reached.
func filterVolumes(c *cluster, p *pod) filter {
	var selectors []*nodeaffinity.LazyErrorNodeSelector
	for _, claim := range core.PodClaims(p.Pod) {
		if pv, _ := c.volumeOf(claim); pv != nil && pv.Spec.NodeAffinity != nil && pv.Spec.NodeAffinity.Required != nil {
			selectors = append(selectors, nodeaffinity.NewLazyErrorNodeSelector(pv.Spec.NodeAffinity.Required))
		}
	}
	if len(selectors) == 0 {
		return nil
	}
	reaches := func(n *node) bool {
		return !slices.ContainsFunc(selectors, func(s *nodeaffinity.LazyErrorNodeSelector) bool {
			matches, err := s.Match(n.Node)
			return !matches || err != nil
		})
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

// storageMatters reports whether a change to a claim or volume could let a pod in, or alter what it is told.
func storageMatters(c view.Change) bool {
	return (c.Kind == core.PersistentVolumeClaims.Kind || c.Kind == core.PersistentVolumes.Kind) &&
		(redefined(c) || c.Old.Marks.Ready != c.New.Marks.Ready)
}
