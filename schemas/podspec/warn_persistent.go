package podspec

import (
	corev1 "k8s.io/api/core/v1"

	"wake/schemas/check"
)

// WarnPersistentSource notes a PersistentVolume that no node can mount.
func WarnPersistentSource(spec check.Field, s *corev1.PersistentVolumeSource) {
	for _, name := range setFields(s) {
		spec.Child(name).Ignored(s.HostPath == nil && s.Local == nil && s.CSI == nil, "the volume binds, but a pod that mounts it will not start")
	}
}
