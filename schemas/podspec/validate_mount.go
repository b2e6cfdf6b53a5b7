package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

func (in *inspection) checkMounts(list check.Field, c *corev1.Container) {
	paths := sets.New[string]()
	for i, mount := range c.VolumeMounts {
		f := list.Index(i)
		f.Child("name").Need(mount.Name)
		if in.volumes[mount.Name] == nil {
			f.Child("name").NotFound(mount.Name)
		}
		f.Child("mountPath").Need(mount.MountPath)
		if repeats(paths, mount.MountPath) {
			f.Child("mountPath").Invalid(mount.MountPath, "must be unique")
		}
		if slices.ContainsFunc(c.VolumeDevices, func(d corev1.VolumeDevice) bool { return d.Name == mount.Name }) {
			f.Child("name").Invalid(mount.Name, "is also among volumeDevices")
		}
		if slices.ContainsFunc(c.VolumeDevices, func(d corev1.VolumeDevice) bool { return d.DevicePath == mount.MountPath }) {
			f.Child("mountPath").Invalid(mount.MountPath, "is also among volumeDevices")
		}
		if mount.SubPath != "" && mount.SubPathExpr != "" {
			f.Child("subPathExpr").Invalid(mount.SubPathExpr, "may not be set together with subPath")
		}
		checkMountOptions(list, mount, c.SecurityContext) // path as in Kubernetes
	}
}

func checkMountOptions(f check.Field, mount corev1.VolumeMount, security *corev1.SecurityContext) {
	f.Child("subPath").May(mount.SubPath, descending)
	f.Child("subPathExpr").May(mount.SubPathExpr, descending)

	propagation := ptr.Deref(mount.MountPropagation, corev1.MountPropagationNone)
	check.OneOf(f.Child("mountPropagation"), propagation,
		corev1.MountPropagationBidirectional, corev1.MountPropagationHostToContainer, corev1.MountPropagationNone)
	if propagation == corev1.MountPropagationBidirectional && (security == nil || !ptr.Deref(security.Privileged, false)) {
		f.Child("mountPropagation").Forbidden("only a privileged container may use Bidirectional")
	}

	recursive := ptr.Deref(mount.RecursiveReadOnly, corev1.RecursiveReadOnlyDisabled)
	known := check.OneOf(f.Child("recursiveReadOnly"), recursive,
		corev1.RecursiveReadOnlyDisabled, corev1.RecursiveReadOnlyEnabled, corev1.RecursiveReadOnlyIfPossible)
	if known && recursive != corev1.RecursiveReadOnlyDisabled && (!mount.ReadOnly || propagation != corev1.MountPropagationNone) {
		f.Child("recursiveReadOnly").Forbidden("needs readOnly, and no mountPropagation")
	}
}

func (in *inspection) checkDevices(list check.Field, c *corev1.Container) {
	names, paths := sets.New[string](), sets.New[string]()
	for _, mount := range c.VolumeMounts {
		names.Insert(mount.Name)
		paths.Insert(mount.MountPath)
	}
	for i, device := range c.VolumeDevices {
		name, path := list.Index(i).Child("name"), list.Index(i).Child("devicePath")
		name.Need(device.Name)
		if v := in.volumes[device.Name]; v == nil {
			name.NotFound(device.Name)
		} else if v.PersistentVolumeClaim == nil && v.Ephemeral == nil {
			name.Invalid(device.Name, "must name a persistentVolumeClaim or an ephemeral volume")
		}
		if repeats(names, device.Name) {
			name.Invalid(device.Name, "must be unique among volumeDevices and volumeMounts")
		}
		path.Must(device.DevicePath, withoutBacksteps)
		if repeats(paths, device.DevicePath) {
			path.Invalid(device.DevicePath, "must be unique among volumeDevices and volumeMounts")
		}
	}
}
