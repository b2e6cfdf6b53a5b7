package podspec

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
)

const (
	defaultTokenSeconds   = 3600
	defaultISCSIInterface = "default"
)

func defaultVolume(v *corev1.VolumeSource) {
	if *v == (corev1.VolumeSource{}) {
		v.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
	if v.HostPath != nil {
		fill(&v.HostPath.Type, corev1.HostPathUnset)
	}
	if v.Secret != nil {
		fill(&v.Secret.DefaultMode, corev1.SecretVolumeSourceDefaultMode)
	}
	if v.ConfigMap != nil {
		fill(&v.ConfigMap.DefaultMode, corev1.ConfigMapVolumeSourceDefaultMode)
	}
	if v.DownwardAPI != nil {
		fill(&v.DownwardAPI.DefaultMode, corev1.DownwardAPIVolumeSourceDefaultMode)
		defaultDownwardFiles(v.DownwardAPI.Items)
	}
	if v.Projected != nil {
		defaultProjected(v.Projected)
	}
	defaultStorage(v)
}

func defaultProjected(p *corev1.ProjectedVolumeSource) {
	fill(&p.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)
	for _, source := range p.Sources {
		if source.DownwardAPI != nil {
			defaultDownwardFiles(source.DownwardAPI.Items)
		}
		if source.ServiceAccountToken != nil {
			fill(&source.ServiceAccountToken.ExpirationSeconds, defaultTokenSeconds)
		}
	}
}

func defaultDownwardFiles(files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		defaultFieldRef(file.FieldRef)
	}
}

// defaultStorage covers the volumes that Wake does not mount, so that a stored manifest reads as it would anywhere.
func defaultStorage(v *corev1.VolumeSource) {
	if v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
		DefaultClaim(&v.Ephemeral.VolumeClaimTemplate.Spec)
	}
	if s := v.ISCSI; s != nil {
		s.ISCSIInterface = cmp.Or(s.ISCSIInterface, defaultISCSIInterface)
	}
	if s := v.RBD; s != nil {
		defaultRBD(&s.RBDPool, &s.RadosUser, &s.Keyring)
	}
	if s := v.ScaleIO; s != nil {
		defaultScaleIO(&s.StorageMode, &s.FSType)
	}
	if s := v.AzureDisk; s != nil {
		fill(&s.CachingMode, corev1.AzureDataDiskCachingReadWrite)
		fill(&s.Kind, corev1.AzureSharedBlobDisk)
		fill(&s.FSType, "ext4")
		fill(&s.ReadOnly, false)
	}
}

// DefaultClaim fills in what the spec of a PersistentVolumeClaim, or of a template for one, leaves out.
func DefaultClaim(claim *corev1.PersistentVolumeClaimSpec) {
	fill(&claim.VolumeMode, corev1.PersistentVolumeFilesystem)
	RoundUp(claim.Resources.Limits, claim.Resources.Requests)
}

// DefaultPersistentSource gives a PersistentVolume the defaults that a pod's volume of its type has.
func DefaultPersistentSource(v *corev1.PersistentVolumeSource) {
	defaultVolume(&corev1.VolumeSource{HostPath: v.HostPath, AzureDisk: v.AzureDisk})
	if s := v.ISCSI; s != nil {
		s.ISCSIInterface = cmp.Or(s.ISCSIInterface, defaultISCSIInterface)
	}
	if s := v.RBD; s != nil {
		defaultRBD(&s.RBDPool, &s.RadosUser, &s.Keyring)
	}
	if s := v.ScaleIO; s != nil {
		defaultScaleIO(&s.StorageMode, &s.FSType)
	}
}

func defaultRBD(pool, user, keyring *string) {
	*pool, *user, *keyring = cmp.Or(*pool, "rbd"), cmp.Or(*user, "admin"), cmp.Or(*keyring, "/etc/ceph/keyring")
}

func defaultScaleIO(mode, fsType *string) {
	*mode, *fsType = cmp.Or(*mode, "ThinProvisioned"), cmp.Or(*fsType, "xfs")
}
