package provision

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
)

// Reclaim makes the reactor that carries out the reclaim policy of Wake's own volumes. Its keys are volumes.
func Reclaim() loop.Reactor {
	return loop.Reactor{Name: "reclaim", Version: 1, Decide: reclaim, Keys: func(_ *view.View, c view.Change) []loop.Key {
		if c.Kind == core.PersistentVolumes.Kind {
			return []loop.Key{c.Subject}
		}
		return nil
	}}
}

func reclaim(in loop.Input) (d loop.Decision) {
	pv, ok := view.Get(in.View, core.PersistentVolumes, "", in.Key.Name)
	if !ok {
		return d
	}
	erased, held := core.Reclaimer(pv.Object) == core.LocalProvisioner, slices.Contains(pv.Object.Finalizers, core.DataProtection)
	switch next := pv.Object.DeepCopy(); {
	case pv.Marks.Deleting != 0:
		// The policy may change for as long as the volume is bound.
		if held && !erased && !slices.Contains(next.Finalizers, core.VolumeProtection) {
			next.Finalizers = slices.DeleteFunc(next.Finalizers, func(name string) bool { return name == core.DataProtection })
			d.Add(loop.UpdateMetadata(pv.Kind, next).CausedBy(pv.Marks.Deleting).Because("its data is to be kept"))
		}
	case erased && !held:
		core.Protect(next, core.DataProtection)
		d.Add(loop.UpdateMetadata(pv.Kind, next).CausedBy(pv.Version).Because("it must not go before its data"))
	case erased && released(in.View, pv.Object):
		d.Add(loop.Delete(pv.Kind, pv.Object).CausedBy(max(pv.Marks.Ready, pv.Marks.Spec)).Because("it is released, and its reclaim policy is Delete"))
	}
	return d
}

// released does not go by the phase alone, which lags behind an edit that frees the volume or hands it to another claim.
func released(v *view.View, pv *corev1.PersistentVolume) bool {
	ref := pv.Spec.ClaimRef
	if pv.Status.Phase != corev1.VolumeReleased || ref == nil || ref.UID == "" {
		return false
	}
	pvc, exists := view.Get(v, core.PersistentVolumeClaims, ref.Namespace, ref.Name)
	return !exists || pvc.Object.UID != ref.UID || (pvc.Object.Spec.VolumeName != "" && pvc.Object.Spec.VolumeName != pv.Name)
}
