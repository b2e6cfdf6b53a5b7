package binding

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// protectClaim holds a claim's deletion up for as long as a pod on some node names it.
func protectClaim(v *view.View, pvc claim) []loop.Change {
	used := false
	for pod := range view.Indexed(v, core.Pods, core.Uses(pvc.Subject)) {
		// A pod that has stopped, and is deleted in the foreground, waits for its own claims to go.
		stopped := ptr.Deref(pod.Object.DeletionGracePeriodSeconds, 1) == 0
		if used = !stopped || !metav1.IsControlledBy(pvc.Object, pod.Object); used {
			break
		}
	}
	return protect(pvc, core.ClaimProtection, used)
}

// protectVolume holds a volume's deletion up for as long as it is bound.
func protectVolume(pv volume) []loop.Change {
	return protect(pv, core.VolumeProtection, pv.Object.Status.Phase == corev1.VolumeBound)
}

// protect puts back a finalizer that an edit has dropped, and removes it once the object is deleted and unused.
func protect[T kind.Object](entry view.Entry[T], finalizer string, used bool) []loop.Change {
	has, deleting := slices.Contains(entry.Object.GetFinalizers(), finalizer), entry.Marks.Deleting != 0
	if has != deleting || (deleting && used) {
		return nil
	}
	obj := entry.Object.DeepCopyObject().(kind.Object)
	if !deleting {
		core.Protect(obj, finalizer)
		return []loop.Change{loop.UpdateMetadata(entry.Kind, obj).CausedBy(entry.Version).Because("it must not go while it is in use")}
	}
	obj.SetFinalizers(slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool { return name == finalizer }))
	return []loop.Change{loop.UpdateMetadata(entry.Kind, obj).CausedBy(entry.Marks.Deleting).Because("it is not in use")}
}
