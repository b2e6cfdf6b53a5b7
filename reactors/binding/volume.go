package binding

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// Volumes makes the reactor that tells when a volume is free, and when its claim is gone. Its keys are volumes.
func Volumes() loop.Reactor {
	return loop.Reactor{Name: "volume", Version: 2, Keys: volumeKeys, Decide: decideVolume}
}

func volumeKeys(v *view.View, c view.Change) (keys []loop.Key) {
	switch c.Kind {
	case core.PersistentVolumes.Kind:
		return []loop.Key{c.Subject}
	case core.PersistentVolumeClaims.Kind:
		for pv := range view.Indexed(v, core.PersistentVolumes, core.Names(c.Subject)) {
			keys = append(keys, pv.Subject)
		}
	}
	return keys
}

func decideVolume(in loop.Input) (d loop.Decision) {
	pv, ok := view.Get(in.View, core.PersistentVolumes, "", in.Key.Name)
	if !ok {
		return d
	}
	if d.Add(protectVolume(pv)...); len(d.Changes) > 0 {
		return d
	}
	ref, phase := pv.Object.Spec.ClaimRef, pv.Object.Status.Phase
	if ref == nil || ref.UID == "" {
		if phase != corev1.VolumeAvailable {
			d.Add(enter(in, pv.Object, corev1.VolumeAvailable).As(event.VolumeAvailable).CausedBy(pv.Marks.Spec).Because("no claim has it"))
		}
		return d
	}
	switch pvc, exists := view.Get(in.View, core.PersistentVolumeClaims, ref.Namespace, ref.Name); {
	case exists && pvc.Object.UID == ref.UID:
		if name := pvc.Object.Spec.VolumeName; name != "" && name != pv.Object.Name {
			d.Add(passOver(in, pv, pvc)...)
		}
	case phase != corev1.VolumeReleased && phase != corev1.VolumeFailed:
		cause := pv.Marks.Spec
		if gone, remembered := in.View.Tombstone(ref.UID); remembered {
			cause = max(cause, gone.Deleted)
		}
		fate := "its data is kept"
		if reclaimer := core.Reclaimer(pv.Object); reclaimer != "" {
			fate = reclaimer + " is to delete its data"
		}
		d.Add(enter(in, pv.Object, corev1.VolumeReleased).As(event.VolumeReleased).CausedBy(cause).
			Because("claim %s/%s is gone, and %s", ref.Namespace, ref.Name, fate))
	}
	return d
}

// passOver deals with a volume whose claim has taken another. One that was provisioned for it is left to be deleted.
func passOver(in loop.Input, pv volume, pvc claim) []loop.Change {
	change := unbind(pv)
	if core.Reclaimer(pv.Object) != "" && metav1.HasAnnotation(pv.Object.ObjectMeta, core.ProvisionedBy) {
		if pv.Object.Status.Phase == corev1.VolumeReleased {
			return nil
		}
		change = enter(in, pv.Object, corev1.VolumeReleased).As(event.VolumeReleased)
	}
	return []loop.Change{change.CausedBy(max(pv.Marks.Spec, pvc.Marks.Spec)).Because("its claim has taken volume %s instead", pvc.Object.Spec.VolumeName)}
}

// unbind frees a volume, but leaves it kept for the claim that its author named.
func unbind(v volume) loop.Change {
	pv := v.Object.DeepCopy()
	if pv.Spec.ClaimRef.UID = ""; metav1.HasAnnotation(pv.ObjectMeta, core.BoundByController) {
		pv.Spec.ClaimRef = nil
		delete(pv.Annotations, core.BoundByController)
	}
	return loop.Update(core.PersistentVolumes, pv)
}
