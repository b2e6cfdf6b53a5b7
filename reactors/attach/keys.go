package attach

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/storage"
)

func keys(v *view.View, c view.Change) (volumes []loop.Key) {
	add := func(term string) {
		for pv := range view.Indexed(v, core.PersistentVolumes, term) {
			if pv.Object.Spec.CSI != nil {
				volumes = append(volumes, pv.Subject)
			}
		}
	}
	addClaims := func(claims ...event.Subject) {
		for _, claim := range claims {
			add(core.Names(claim))
		}
	}
	addPodsOn := func(node string) {
		for p := range view.OnNode(v, core.Pods, node) {
			addClaims(core.PodClaims(p.Object)...)
		}
	}
	switch c.Kind {
	case core.PersistentVolumes.Kind:
		return []loop.Key{c.Subject}
	case storage.VolumeAttachments.Kind:
		a := c.Latest().Object.(*storagev1.VolumeAttachment)
		if volumes = append(volumes, storage.AttachedVolume(a)); c.New == nil { // two volumes with one handle share it
			addPodsOn(a.Spec.NodeName)
		}
	case storage.CSIDrivers.Kind:
		add(core.DrivenBy(c.Subject.Name))
	case core.PersistentVolumeClaims.Kind:
		addClaims(c.Subject)
	case core.Pods.Kind:
		addClaims(core.PodClaims(c.Latest().Object.(*corev1.Pod))...)
	case core.Nodes.Kind:
		if c.Old == nil { // pods may have named it before it came
			addPodsOn(c.Subject.Name)
		}
		if mayRelease(c) {
			for a := range view.OnNode(v, storage.VolumeAttachments, c.Subject.Name) {
				volumes = append(volumes, storage.AttachedVolume(a.Object))
			}
		}
	}
	return volumes
}

// mayRelease reports whether a change to a Node could let a volume be detached from it.
func mayRelease(c view.Change) bool {
	before, after, _ := view.Objects(c, core.Nodes)
	return before == nil || after == nil || switchedOff(after) || !slices.Equal(before.Status.VolumesInUse, after.Status.VolumesInUse)
}
