// Package claims answers, from a view, the questions about storage that admission, reactors and agents share.
package claims

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/storage"
)

type (
	// Claim is a view's entry for one.
	Claim = view.Entry[*corev1.PersistentVolumeClaim]
	// Volume is the same for a volume.
	Volume = view.Entry[*corev1.PersistentVolume]
	// Class is the same for a StorageClass.
	Class = view.Entry[*storagev1.StorageClass]
)

// DefaultClass finds the newest of the classes that are marked as the default.
func DefaultClass(v *view.View) (newest Class, found bool) {
	for c := range view.List(v, storage.StorageClasses, "") {
		if storage.IsDefault(c.Object) && (!found || c.Marks.Created > newest.Marks.Created) {
			newest, found = c, true
		}
	}
	return newest, found
}

// AssignClass gives the default class to a claim that left its own open.
func AssignClass(pvc *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) {
	if pvc.Spec.StorageClassName = new(class.Name); class.Provisioner == core.LocalProvisioner {
		metav1.SetMetaDataAnnotation(&pvc.ObjectMeta, core.ClassDefaulted, "true")
	}
}

// ClassOf finds a claim's class. It need not exist, where it only pairs claims with volumes that are made by hand.
func ClassOf(v *view.View, pvc *corev1.PersistentVolumeClaim) (Class, bool) {
	return view.Get(v, storage.StorageClasses, "", core.ClaimClass(pvc))
}

// Driver gives the spec of a CSI driver, with the defaults if it has no CSIDriver.
func Driver(v *view.View, name string) (spec *storagev1.CSIDriverSpec, declared bool) {
	if d, ok := view.Get(v, storage.CSIDrivers, "", name); ok {
		return &d.Object.Spec, true
	}
	return &storage.Undeclared().Spec, false
}

// Registration finds what a driver said of itself on a node, or nil if it is not registered there.
func Registration(v *view.View, driver, node string) *storagev1.CSINodeDriver {
	if n, ok := view.Get(v, storage.CSINodes, "", node); ok {
		return storage.DriverOn(n.Object, driver)
	}
	return nil
}

// Kept lists the volumes that are kept for a claim and fit it, the best first.
func Kept(v *view.View, pvc *corev1.PersistentVolumeClaim) []Volume {
	return fitting(v, pvc, core.Names(core.PersistentVolumeClaims.SubjectOf(pvc)))
}

// Free lists the free volumes of a class that fit a claim, the best first.
func Free(v *view.View, pvc *corev1.PersistentVolumeClaim, class string) []Volume {
	return fitting(v, pvc, core.Unmatched(class))
}

// fitting puts first the volume that leaves the most to later claims: that with the fewest access modes, and then the smallest.
func fitting(v *view.View, pvc *corev1.PersistentVolumeClaim, term string) []Volume {
	all := slices.DeleteFunc(slices.Collect(view.Indexed(v, core.PersistentVolumes, term)),
		func(pv Volume) bool { return core.Misfit(pv.Object, pvc) != "" })
	slices.SortStableFunc(all, func(a, b Volume) int {
		x, y := &a.Object.Spec, &b.Object.Spec
		return cmp.Or(len(x.AccessModes)-len(y.AccessModes), x.Capacity.Storage().Cmp(*y.Capacity.Storage()))
	})
	return all
}

// Behind finds the claim behind a pod's volume, which is Claimed. An ephemeral volume takes only the claim that was made for it.
func Behind(v *view.View, pod *corev1.Pod, source *corev1.Volume) (Claim, error) {
	name := core.ClaimName(pod, source)
	pvc, ok := view.Get(v, core.PersistentVolumeClaims, pod.Namespace, name)
	if !ok {
		return pvc, fmt.Errorf("persistentvolumeclaim %q not found", name)
	}
	if source.Ephemeral != nil && !metav1.IsControlledBy(pvc.Object, pod) {
		return pvc, fmt.Errorf("persistentvolumeclaim %q was not made for this pod", name)
	}
	return pvc, nil
}

// VolumeOf finds the volume to which a claim is bound.
func VolumeOf(v *view.View, pvc *corev1.PersistentVolumeClaim) (Volume, bool) {
	pv, ok := view.Get(v, core.PersistentVolumes, "", pvc.Spec.VolumeName)
	return pv, ok && core.Bound(pv.Object, pvc)
}

// ClaimOf finds the claim to which a volume is bound.
func ClaimOf(v *view.View, pv *corev1.PersistentVolume) (Claim, bool) {
	ref := pv.Spec.ClaimRef
	if ref == nil {
		return Claim{}, false
	}
	pvc, ok := view.Get(v, core.PersistentVolumeClaims, ref.Namespace, ref.Name)
	return pvc, ok && core.Bound(pv, pvc.Object)
}
