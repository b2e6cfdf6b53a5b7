package gateway

import (
	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
)

// needs lists what a node has to read for a pod: its sources, its claims, and the volumes that name those.
func needs(v *view.View, pod *corev1.Pod) []event.Subject {
	subjects := core.PodSources(pod)
	for _, claim := range core.PodClaims(pod) {
		subjects = append(append(subjects, claim), volumesOf(v, claim)...)
	}
	return subjects
}

func volumesOf(v *view.View, claim event.Subject) (volumes []event.Subject) {
	for pv := range view.Indexed(v, core.PersistentVolumes, core.Names(claim)) {
		volumes = append(volumes, pv.Subject)
	}
	return volumes
}

// usedAs is the subject by which pods refer to an object, if they can: its own or, for a volume, that of the claim bound to it.
func usedAs(v *view.View, entry *view.Any) (event.Subject, bool) {
	pv, isVolume := entry.Object.(*corev1.PersistentVolume)
	if !isVolume || pv.Spec.ClaimRef == nil {
		return entry.Subject, isSource(entry.Kind)
	}
	pvc, ok := view.Get(v, core.PersistentVolumeClaims, pv.Spec.ClaimRef.Namespace, pv.Spec.ClaimRef.Name)
	return core.ClaimOf(pv), ok && core.Bound(pv, pvc.Object)
}

// affectedVolumes is affected, for the volumes that a change binds, unbinds or edits.
func affectedVolumes(v *view.View, c view.Change, touch func(node string, s event.Subject)) {
	tell := func(claim event.Subject, volumes ...event.Subject) {
		for node := range users(v, claim) {
			for _, volume := range volumes {
				touch(node, volume)
			}
		}
	}
	if c.Kind == core.PersistentVolumeClaims.Kind {
		tell(c.Subject, volumesOf(v, c.Subject)...)
	}
	before, after, _ := view.Objects(c, core.PersistentVolumes)
	for _, pv := range []*corev1.PersistentVolume{before, after} {
		if pv != nil && pv.Spec.ClaimRef != nil {
			tell(core.ClaimOf(pv), c.Subject)
		}
	}
}
