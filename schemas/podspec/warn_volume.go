package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

const (
	noVolume = "the pod will not start"
	noOwner  = "files belong to root and to the pod's fsGroup"
)

func warnVolume(f check.Field, v *corev1.VolumeSource) {
	switch {
	case v.HostPath != nil, v.PersistentVolumeClaim != nil, v.CSI != nil:
	case v.Ephemeral != nil:
		if template := v.Ephemeral.VolumeClaimTemplate; template != nil {
			WarnClaim(f.Child("ephemeral", "volumeClaimTemplate", "spec"), &template.Spec)
		}
	case v.EmptyDir != nil:
		warnEmptyDir(f.Child("emptyDir"), v.EmptyDir)
	case v.ConfigMap != nil:
		f.Child("configMap", "defaultUser").Ignored(v.ConfigMap.DefaultUser != nil, noOwner)
		warnItemOwners(f.Child("configMap"), v.ConfigMap.Items)
	case v.Secret != nil:
		f.Child("secret", "defaultUser").Ignored(v.Secret.DefaultUser != nil, noOwner)
		warnItemOwners(f.Child("secret"), v.Secret.Items)
	case v.DownwardAPI != nil:
		f.Child("downwardAPI", "defaultUser").Ignored(v.DownwardAPI.DefaultUser != nil, noOwner)
		warnFileOwners(f.Child("downwardAPI"), v.DownwardAPI.Items)
	case v.Projected != nil:
		f.Child("projected", "defaultUser").Ignored(v.Projected.DefaultUser != nil, noOwner)
		for i, source := range v.Projected.Sources {
			warnProjection(f.Child("projected", "sources").Index(i), source)
		}
	default:
		for _, name := range setFields(v) {
			f.Child(name).Ignored(true, noVolume)
		}
	}
}

// WarnClaim notes what the spec of a claim, or of a template for one, asks for and will not get.
func WarnClaim(f check.Field, spec *corev1.PersistentVolumeClaimSpec) {
	const noCopy = "Wake copies no data itself, so the claim's class needs a CSI driver that does"
	WarnMode(f, spec.VolumeMode)
	f.Child("resources", "limits").Ignored(len(spec.Resources.Limits) > 0, "only the request decides the size of the volume")
	if spec.DataSource != nil {
		f.Child("dataSource").Warn(noCopy)
	} else if spec.DataSourceRef != nil {
		f.Child("dataSourceRef").Warn(noCopy)
	}
}

// WarnMode notes a volumeMode that is not supported, in the spec of a claim or of a volume.
func WarnMode(f check.Field, mode *corev1.PersistentVolumeMode) {
	f.Child("volumeMode").Ignored(ptr.Deref(mode, "") == corev1.PersistentVolumeBlock, "no pod can use a volume as a block device")
}

func warnEmptyDir(f check.Field, dir *corev1.EmptyDirVolumeSource) {
	onDisk, inMemory := dir.Medium == corev1.StorageMediumDefault, dir.Medium == corev1.StorageMediumMemory
	f.Child("medium").Ignored(!onDisk && !inMemory, noVolume)
	f.Child("sizeLimit").Ignored(onDisk && dir.SizeLimit != nil, "only a volume with medium Memory is limited")
	f.Child("mode").Ignored(dir.Mode != nil, "anyone in the pod may write to the directory")
}

func warnProjection(f check.Field, s corev1.VolumeProjection) {
	f.Child("clusterTrustBundle").Ignored(s.ClusterTrustBundle != nil, noVolume)
	f.Child("podCertificate").Ignored(s.PodCertificate != nil, noVolume)
	switch {
	case s.ConfigMap != nil:
		warnItemOwners(f.Child("configMap"), s.ConfigMap.Items)
	case s.Secret != nil:
		warnItemOwners(f.Child("secret"), s.Secret.Items)
	case s.DownwardAPI != nil:
		warnFileOwners(f.Child("downwardAPI"), s.DownwardAPI.Items)
	case s.ServiceAccountToken != nil:
		f.Child("serviceAccountToken", "user").Ignored(s.ServiceAccountToken.User != nil, "the pod's securityContext decides")
	}
}

func warnItemOwners(f check.Field, items []corev1.KeyToPath) {
	i := slices.IndexFunc(items, func(item corev1.KeyToPath) bool { return item.User != nil })
	f.Child("items").Index(i).Child("user").Ignored(i >= 0, noOwner)
}

func warnFileOwners(f check.Field, files []corev1.DownwardAPIVolumeFile) {
	i := slices.IndexFunc(files, func(file corev1.DownwardAPIVolumeFile) bool { return file.User != nil })
	f.Child("items").Index(i).Child("user").Ignored(i >= 0, noOwner)
}
