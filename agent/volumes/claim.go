package volumes

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/agent/csi"
	"wake/projections/claims"
	"wake/projections/view"
	"wake/schemas/core"
)

// openClaim makes the volume behind a claim ready for a pod, and notes where on this node it is.
func (s *Set) openClaim(ctx context.Context, v *view.View, node *corev1.Node, pod *corev1.Pod, volume *corev1.Volume) error {
	pvc, err := claims.Behind(v, pod, volume)
	if err != nil {
		return err
	}
	bound, ok := claims.VolumeOf(v, pvc.Object)
	if !ok {
		return fmt.Errorf("persistentvolumeclaim %q is not bound", pvc.Object.Name)
	}
	if holder := soleHolder(v, pod, pvc); holder != "" {
		return fmt.Errorf("persistentvolumeclaim %q is ReadWriteOncePod, and pod %s uses it", pvc.Object.Name, holder)
	}
	pv, readOnly := bound.Object, onlyReads(pod, pvc.Object.Name)
	var path string
	switch spec := &pv.Spec; {
	case !core.Reaches(node, pv): // the scheduler does not see a pod whose author chose its node
		return fmt.Errorf("the node affinity of persistentvolume %q rules this node out", pv.Name)
	case ptr.Deref(spec.VolumeMode, "") == corev1.PersistentVolumeBlock:
		return fmt.Errorf("persistentvolume %q has volumeMode Block, which is not supported", pv.Name)
	case spec.CSI != nil:
		return s.publishBy(ctx, pod, volume.Name, csi.Persistent(pod, pv, readOnly))
	case spec.HostPath != nil:
		path, err = spec.HostPath.Path, checkHostPath(spec.HostPath)
	case core.LocalNode(pv) != "":
		if path, err = s.storage.Folder.open(pv.Name); err == nil {
			err = openLocal(ctx, path, pod, readOnly)
		}
	case spec.Local != nil:
		path, err = spec.Local.Path, openLocal(ctx, spec.Local.Path, pod, readOnly)
	default:
		return fmt.Errorf("persistentvolume %q is of a type that is not supported; use hostPath or local, or a CSI driver", pv.Name)
	}
	if err == nil {
		s.claimed[volume.Name] = path
	}
	return err
}

// soleHolder names an older pod that has a ReadWriteOncePod claim, or gives "". The scheduler keeps apart only the pods that it places.
func soleHolder(v *view.View, pod *corev1.Pod, pvc claims.Claim) string {
	own := v.Lookup(core.Pods.SubjectOf(pod))
	if own == nil || !slices.Contains(pvc.Object.Spec.AccessModes, corev1.ReadWriteOncePod) {
		return ""
	}
	for other := range view.Indexed(v, core.Pods, core.Uses(pvc.Subject)) {
		if other.Marks.Created < own.Marks.Created && !core.PodFinished(other.Object) {
			return other.Subject.Name
		}
	}
	return ""
}

// onlyReads reports whether a pod has a claim read-only wherever it names it.
func onlyReads(pod *corev1.Pod, claim string) bool {
	return !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return core.Claimed(&v) && core.ClaimName(pod, &v) == claim && !readOnlySource(&v)
	})
}

func readOnlySource(v *corev1.Volume) bool {
	return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ReadOnly || v.CSI != nil && ptr.Deref(v.CSI.ReadOnly, false)
}
