package binding

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// bind writes whatever a pair still lacks: each names the other, and each says that it is bound.
func bind(in loop.Input, v volume, c claim) (changes []loop.Change) {
	pv, pvc := v.Object.DeepCopy(), c.Object.DeepCopy()
	add := func(change loop.Change, eventType string) {
		changes = append(changes, change.As(eventType).CausedBy(max(c.Marks.Spec, v.Marks.Spec, v.Marks.Labels)).
			Because("volume %s, of %s, serves claim %s/%s", pv.Name, pv.Spec.Capacity.Storage(), pvc.Namespace, pvc.Name))
	}

	if ref := pv.Spec.ClaimRef; ref == nil || ref.UID == "" {
		if ref == nil {
			metav1.SetMetaDataAnnotation(&pv.ObjectMeta, core.BoundByController, "yes")
		}
		pv.Spec.ClaimRef = core.RefTo(pvc)
		add(loop.Update(core.PersistentVolumes, pv), event.VolumeReserved)
	}
	if pv.Status.Phase != corev1.VolumeBound {
		add(enter(in, pv, corev1.VolumeBound), event.VolumeBound)
	}

	if pvc.Spec.VolumeName == "" || !metav1.HasAnnotation(pvc.ObjectMeta, core.BindCompleted) {
		if pvc.Spec.VolumeName == "" {
			metav1.SetMetaDataAnnotation(&pvc.ObjectMeta, core.BoundByController, "yes")
		}
		metav1.SetMetaDataAnnotation(&pvc.ObjectMeta, core.BindCompleted, "yes")
		pvc.Spec.VolumeName = pv.Name
		add(loop.Update(core.PersistentVolumeClaims, pvc), event.ClaimMatched)
	}
	if pvc.Status.Phase != corev1.ClaimBound {
		bound := pvc.DeepCopy()
		bound.Status = corev1.PersistentVolumeClaimStatus{
			Phase: corev1.ClaimBound, AccessModes: pv.Spec.AccessModes, Capacity: pv.Spec.Capacity,
			CurrentVolumeAttributesClassName: pv.Spec.VolumeAttributesClassName,
		}
		add(loop.UpdateStatus(core.PersistentVolumeClaims, bound), event.ClaimBound)
	}
	return changes
}

// enter puts a volume in a phase.
func enter(in loop.Input, pv *corev1.PersistentVolume, phase corev1.PersistentVolumePhase) loop.Change {
	pv = pv.DeepCopy()
	pv.Status = corev1.PersistentVolumeStatus{Phase: phase, LastPhaseTransitionTime: new(metav1.NewTime(in.Now))}
	return loop.UpdateStatus(core.PersistentVolumes, pv)
}
