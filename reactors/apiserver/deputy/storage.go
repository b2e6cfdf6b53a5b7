package deputy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/schemas/core"
)

// rebindClaim leaves a claim that exists with the volume that it has. One that is made anew asks for the volume that
// it had, and waits for it, since only that volume's owner may hand its data to a claim with another uid.
func (r revival) rebindClaim(pvc, now *corev1.PersistentVolumeClaim) {
	if now != nil {
		pvc.Spec.VolumeName = now.Spec.VolumeName
		copyAnnotations(&pvc.ObjectMeta, now.Annotations, core.BindCompleted, core.BoundByController)
		return
	}
	delete(pvc.Annotations, core.BindCompleted)
	if pv, ok := view.Get(r.now, core.PersistentVolumes, "", pvc.Spec.VolumeName); ok && pv.Object.Spec.ClaimRef != nil && pv.Object.Spec.ClaimRef.UID != "" {
		r.warn(fmt.Sprintf("it stays Pending until its volume is given back to it; restore pv/%s to the same moment for that", pvc.Spec.VolumeName))
	}
}

// rebindVolume leaves a volume that is bound with its claim. Any other is kept for whichever claim has the name that it knew.
func (r revival) rebindVolume(pv, now *corev1.PersistentVolume) {
	if now != nil && now.Status.Phase == corev1.VolumeBound {
		pv.Spec.ClaimRef = now.Spec.ClaimRef
		copyAnnotations(&pv.ObjectMeta, now.Annotations, core.BoundByController)
	} else if ref := pv.Spec.ClaimRef; ref != nil {
		ref.UID, ref.ResourceVersion = "", ""
	}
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
