package podspec

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
)

const defaultTokenSeconds = 3600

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
		claim := &v.Ephemeral.VolumeClaimTemplate.Spec
		fill(&claim.VolumeMode, corev1.PersistentVolumeFilesystem)
		RoundUp(claim.Resources.Limits, claim.Resources.Requests)
	}
	if s := v.ISCSI; s != nil {
		s.ISCSIInterface = cmp.Or(s.ISCSIInterface, "default")
	}
	if s := v.RBD; s != nil {
		s.RBDPool = cmp.Or(s.RBDPool, "rbd")
		s.RadosUser = cmp.Or(s.RadosUser, "admin")
		s.Keyring = cmp.Or(s.Keyring, "/etc/ceph/keyring")
	}
	if s := v.AzureDisk; s != nil {
		fill(&s.CachingMode, corev1.AzureDataDiskCachingReadWrite)
		fill(&s.Kind, corev1.AzureSharedBlobDisk)
		fill(&s.FSType, "ext4")
		fill(&s.ReadOnly, false)
	}
	if s := v.ScaleIO; s != nil {
		s.StorageMode = cmp.Or(s.StorageMode, "ThinProvisioned")
		s.FSType = cmp.Or(s.FSType, "xfs")
	}
}
