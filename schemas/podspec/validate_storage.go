package podspec

import (
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

// volumeTypes lists every type of volume. Where a volume has two, the order decides which is refused.
func (in *inspection) volumeTypes(volume check.Field, v *corev1.VolumeSource) []member {
	return []member{
		source("emptyDir", v.EmptyDir, checkEmptyDir),
		source("hostPath", v.HostPath, checkHostPath),
		source("gitRepo", v.GitRepo, checkGitRepo),
		source("gcePersistentDisk", v.GCEPersistentDisk, func(_ check.Field, s *corev1.GCEPersistentDiskVolumeSource) {
			checkDisk(volume.Child("persistentDisk"), "pdName", s.PDName, s.Partition) // path as in Kubernetes
		}),
		source("awsElasticBlockStore", v.AWSElasticBlockStore, func(f check.Field, s *corev1.AWSElasticBlockStoreVolumeSource) {
			checkDisk(f, "volumeID", s.VolumeID, s.Partition)
		}),
		source("secret", v.Secret, checkSecretVolume),
		source("nfs", v.NFS, checkNFS),
		source("iscsi", v.ISCSI, checkISCSI),
		source("glusterfs", v.Glusterfs, func(f check.Field, s *corev1.GlusterfsVolumeSource) {
			f.Child("endpoints").Need(s.EndpointsName)
			f.Child("path").Need(s.Path)
		}),
		source("flocker", v.Flocker, func(f check.Field, s *corev1.FlockerVolumeSource) { f.Need(s.DatasetName + s.DatasetUUID) }),
		source("persistentVolumeClaim", v.PersistentVolumeClaim, func(f check.Field, s *corev1.PersistentVolumeClaimVolumeSource) {
			f.Child("claimName").Need(s.ClaimName)
		}),
		source("rbd", v.RBD, func(f check.Field, s *corev1.RBDVolumeSource) {
			needItems(f.Child("monitors"), s.CephMonitors)
			f.Child("image").Need(s.RBDImage)
		}),
		source("cinder", v.Cinder, func(f check.Field, s *corev1.CinderVolumeSource) { f.Child("volumeID").Need(s.VolumeID) }),
		source("cephfs", v.CephFS, func(f check.Field, s *corev1.CephFSVolumeSource) { needItems(f.Child("monitors"), s.Monitors) }),
		source("quobyte", v.Quobyte, func(f check.Field, s *corev1.QuobyteVolumeSource) {
			f.Child("registry").Need(s.Registry)
			f.Child("volume").Need(s.Volume)
		}),
		source("downwardAPI", v.DownwardAPI, checkDownwardVolume),
		source("fc", v.FC, func(f check.Field, s *corev1.FCVolumeSource) {
			f.Child("targetWWNs").Need(strings.Join(s.TargetWWNs, "") + strings.Join(s.WWIDs, ""))
		}),
		source("flexVolume", v.FlexVolume, func(f check.Field, s *corev1.FlexVolumeSource) { f.Child("driver").Need(s.Driver) }),
		source("configMap", v.ConfigMap, checkConfigMapVolume),
		source("azureFile", v.AzureFile, func(f check.Field, s *corev1.AzureFileVolumeSource) {
			f.Child("secretName").Need(s.SecretName)
			f.Child("shareName").Need(s.ShareName)
		}),
		source("vsphereVolume", v.VsphereVolume, func(f check.Field, s *corev1.VsphereVirtualDiskVolumeSource) {
			f.Child("volumePath").Need(s.VolumePath)
		}),
		source("photonPersistentDisk", v.PhotonPersistentDisk, func(f check.Field, s *corev1.PhotonPersistentDiskVolumeSource) {
			f.Child("pdID").Need(s.PdID)
		}),
		source("portworxVolume", v.PortworxVolume, func(f check.Field, s *corev1.PortworxVolumeSource) { f.Child("volumeID").Need(s.VolumeID) }),
		source("azureDisk", v.AzureDisk, checkAzureDisk),
		source("storageos", v.StorageOS, func(f check.Field, s *corev1.StorageOSVolumeSource) { f.Child("volumeName").Need(s.VolumeName) }),
		source("projected", v.Projected, in.checkProjected),
		source("scaleIO", v.ScaleIO, func(f check.Field, s *corev1.ScaleIOVolumeSource) {
			f.Child("gateway").Need(s.Gateway)
			f.Child("system").Need(s.System)
			f.Child("volumeName").Need(s.VolumeName)
		}),
		source("csi", v.CSI, checkCSI),
		source("ephemeral", v.Ephemeral, checkEphemeral),
		source("image", v.Image, func(check.Field, *corev1.ImageVolumeSource) {}),
	}
}

func source[T any](name string, s *T, checkSource func(check.Field, *T)) member {
	if s == nil {
		return member{name: name}
	}
	return member{name, true, func(f check.Field) { checkSource(f, s) }}
}

func checkGitRepo(f check.Field, s *corev1.GitRepoVolumeSource) {
	f.Child("repository").Need(s.Repository)
	f.Child("directory").May(s.Directory, descending)
}

func checkDisk(f check.Field, idField, id string, partition int32) {
	f.Child(idField).Need(id)
	check.Between(f.Child("partition"), partition, 0, 255)
}

func checkNFS(f check.Field, s *corev1.NFSVolumeSource) {
	f.Child("server").Need(s.Server)
	f.Child("path").Need(s.Path)
	if !path.IsAbs(s.Path) {
		f.Child("path").Invalid(s.Path, "must be an absolute path")
	}
}

func checkISCSI(f check.Field, s *corev1.ISCSIVolumeSource) {
	f.Child("targetPortal").Need(s.TargetPortal)
	f.Child("iqn").Must(s.IQN, func(name string) []string {
		scheme, _, _ := strings.Cut(name, ".")
		return unless(scheme == "iqn" || scheme == "eui" || scheme == "naa", "must begin with iqn., eui. or naa.")
	})
	check.Between(f.Child("lun"), s.Lun, 0, 255)
	if (s.DiscoveryCHAPAuth || s.SessionCHAPAuth) && s.SecretRef == nil {
		f.Child("secretRef").Required("")
	}
}

func checkAzureDisk(f check.Field, s *corev1.AzureDiskVolumeSource) {
	f.Child("diskName").Need(s.DiskName)
	f.Child("diskURI").Need(s.DataDiskURI)
	prefix := "https://"
	if ptr.Deref(s.Kind, "") == corev1.AzureManagedDisk {
		prefix = "/subscriptions/"
	}
	if !strings.HasPrefix(s.DataDiskURI, prefix) {
		check.OneOf(f.Child("diskURI"), s.DataDiskURI, prefix+"...")
	}
}

func checkCSI(f check.Field, s *corev1.CSIVolumeSource) {
	f.Child("driver").Need(s.Driver)
	f.Child("driver").Is(strings.ToLower(s.Driver), validation.IsDNS1123Subdomain)
	f.Child("driver").MaxBytes(len(s.Driver), 63)
	if s.NodePublishSecretRef != nil {
		f.Child("nodePublishSecretRef", "name").Must(s.NodePublishSecretRef.Name, validation.IsDNS1123Subdomain)
	}
}

func checkEphemeral(f check.Field, s *corev1.EphemeralVolumeSource) {
	f = f.Child("volumeClaimTemplate")
	if s.VolumeClaimTemplate == nil {
		f.Required("")
		return
	}
	f.Child("metadata", "labels").Labels(s.VolumeClaimTemplate.Labels)
	f.Child("metadata", "annotations").Annotations(s.VolumeClaimTemplate.Annotations)
	for _, name := range setFields(&s.VolumeClaimTemplate.ObjectMeta) {
		f.Child("metadata", name).ForbiddenIf(name != "labels" && name != "annotations", "the claim takes only labels and annotations from its template")
	}
	CheckClaim(f.Child("spec"), &s.VolumeClaimTemplate.Spec)
}
