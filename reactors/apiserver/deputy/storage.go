package deputy

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// provisioningMarks are the annotations that a claim gathers on the way to a volume that is made for it.
var provisioningMarks = []string{core.SelectedNode, core.Provisioner, core.BetaProvisioner, core.BoundByController}

// rebindClaim leaves a claim that exists with the volume that it has. One that is made anew asks for the volume that
// it had, and waits for it, since only that volume's owner may hand its data to a claim with another uid. If a provisioner made
// that volume and it is gone, the claim starts afresh.
func (r revival) rebindClaim(pvc, now *corev1.PersistentVolumeClaim) {
	if now != nil {
		pvc.Spec.VolumeName = now.Spec.VolumeName
		copyAnnotations(&pvc.ObjectMeta, now.Annotations, core.BindCompleted, core.ClassDefaulted)
		copyAnnotations(&pvc.ObjectMeta, now.Annotations, provisioningMarks...)
		if core.LeavesClassOpen(pvc) {
			pvc.Spec.StorageClassName = now.Spec.StorageClassName
		}
		return
	}
	delete(pvc.Annotations, core.BindCompleted)
	switch pv, ok := view.Get(r.now, core.PersistentVolumes, "", pvc.Spec.VolumeName); {
	case (!ok || pv.Marks.Deleting != 0) && metav1.HasAnnotation(pvc.ObjectMeta, core.Provisioner):
		if pvc.Spec.VolumeName != "" {
			r.warn(fmt.Sprintf("its volume %s has been deleted, so it gets a new and empty one", pvc.Spec.VolumeName))
		}
		pvc.Spec.VolumeName = ""
		copyAnnotations(&pvc.ObjectMeta, nil, provisioningMarks...)
	case ok && pv.Object.Spec.ClaimRef != nil && pv.Object.Spec.ClaimRef.UID != "":
		r.warn(fmt.Sprintf("it stays Pending until its volume is given back to it; restore pv/%s to the same moment for that", pvc.Spec.VolumeName))
	}
}

// rebindVolume leaves a volume that is bound with its claim. Any other is kept for whichever claim has the name that it knew.
func (r revival) rebindVolume(pv, now *corev1.PersistentVolume) {
	if now == nil && core.Reclaimer(pv) != "" {
		r.warn("its reclaim policy was Delete, and no restore brings back its data")
	}
	if now != nil && now.Status.Phase == corev1.VolumeBound {
		pv.Spec.ClaimRef = now.Spec.ClaimRef
		copyAnnotations(&pv.ObjectMeta, now.Annotations, core.BoundByController)
	} else if ref := pv.Spec.ClaimRef; ref != nil {
		ref.UID, ref.ResourceVersion = "", ""
	}
}

// sparesClaims refuses a past StatefulSet that would scale pods away together with their claims, which no restore could undo.
func (r revival) sparesClaims(set *appsv1.StatefulSet, current kind.Object) error {
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	if current == nil || len(set.Spec.VolumeClaimTemplates) == 0 || policy.WhenScaled != appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		return nil
	}
	for pod := range view.Owned(r.now, core.Pods, current.GetUID()) {
		if ordinal, ok := apps.Ordinal(set, pod.Subject.Name); ok && !apps.OrdinalsOf(set).Has(ordinal) {
			return apierrors.NewBadRequest(fmt.Sprintf(
				"it had no pod %s then, and has whenScaled: Delete, so that pod's claims would be deleted; scale it down first if that is meant", pod.Subject.Name))
		}
	}
	return nil
}

// isLostClaim reports whether the object is a claim that is gone, and that is left to its controller to make anew.
func (p pastObject) isLostClaim(now *view.View) bool {
	return p.kind == core.PersistentVolumeClaims.Kind && metav1.GetControllerOf(p) != nil && now.Lookup(p.subject()) == nil
}

func copyAnnotations(to *metav1.ObjectMeta, from map[string]string, keys ...string) {
	for _, key := range keys {
		if value, ok := from[key]; ok {
			metav1.SetMetaDataAnnotation(to, key, value)
		} else {
			delete(to.Annotations, key)
		}
	}
}
