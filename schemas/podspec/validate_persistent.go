package podspec

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

// CheckClaim checks the spec of a PersistentVolumeClaim, or of a template for one.
func CheckClaim(f check.Field, claim *corev1.PersistentVolumeClaimSpec) {
	CheckAccess(f, claim.AccessModes, claim.VolumeMode)
	f.Child("selector").Selector(claim.Selector)
	f.Child("storageClassName").May(ptr.Deref(claim.StorageClassName, ""), validation.IsDNS1123Subdomain)
	f.Child("volumeAttributesClassName").May(ptr.Deref(claim.VolumeAttributesClassName, ""), validation.IsDNS1123Subdomain)
	storage := f.Child("resources").Key(string(corev1.ResourceStorage))
	if size, ok := claim.Resources.Requests[corev1.ResourceStorage]; !ok {
		storage.Required("")
	} else if size.Sign() <= 0 {
		storage.Invalid(size.String(), "must be greater than 0")
	}

	source, ref := claim.DataSource, claim.DataSourceRef
	if source != nil {
		checkDataSource(f.Child("dataSource"), source.APIGroup, source.Kind, source.Name)
	}
	if ref != nil {
		checkDataSource(f.Child("dataSourceRef"), ref.APIGroup, ref.Kind, ref.Name)
	}
	if source != nil && ref != nil && (!ptr.Equal(source.APIGroup, ref.APIGroup) || source.Kind != ref.Kind || source.Name != ref.Name) {
		f.Invalid(source.Name, "dataSource and dataSourceRef must name the same object")
	}
}

func checkDataSource(f check.Field, apiGroup *string, kind, name string) {
	group := ptr.Deref(apiGroup, "")
	f.Child("name").Need(name)
	f.Child("kind").Need(kind)
	f.Child("apiGroup").May(group, validation.IsDNS1123Subdomain)
	if group == "" && kind != "PersistentVolumeClaim" {
		f.Invalid(kind, "of the core group, only a PersistentVolumeClaim can be a source")
	}
}

// CheckAccess checks the ways of use that the spec of a PersistentVolume offers, or that of a claim asks for.
func CheckAccess(spec check.Field, modes []corev1.PersistentVolumeAccessMode, volumeMode *corev1.PersistentVolumeMode) {
	f, shared := spec.Child("accessModes"), false
	needItems(f, modes)
	for _, mode := range modes {
		known := check.OneOf(f, mode, corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod)
		shared = shared || (known && mode != corev1.ReadWriteOncePod)
	}
	f.ForbiddenIf(shared && slices.Contains(modes, corev1.ReadWriteOncePod), "ReadWriteOncePod goes with no other mode")
	check.NilOrOneOf(spec.Child("volumeMode"), volumeMode, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
}

// CheckPersistentSource checks the part of a PersistentVolume's spec that says where its data is.
func CheckPersistentSource(f check.Field, spec *corev1.PersistentVolumeSpec) {
	// Most types are spelled as in a pod and have the same rules, though their Go types differ.
	var inline corev1.VolumeSource
	if text, err := json.Marshal(&spec.PersistentVolumeSource); err != nil || json.Unmarshal(text, &inline) != nil {
		f.Invalid(spec.PersistentVolumeSource, "cannot be read as a volume")
		return
	}
	inline.CSI = nil
	checkUnion(f, "volume type", append((&inspection{}).volumeTypes(f, &inline),
		source("local", spec.Local, func(local check.Field, s *corev1.LocalVolumeSource) {
			local.Child("path").Must(s.Path, withoutBacksteps)
			if spec.NodeAffinity == nil {
				f.Child("nodeAffinity").Required("a local volume has to say which node it is on")
			}
		}),
		source("csi", spec.CSI, checkPersistentCSI),
	)...)
	if spec.NodeAffinity == nil {
		return
	}
	if f := f.Child("nodeAffinity", "required"); spec.NodeAffinity.Required == nil {
		f.Required("")
	} else {
		checkNodeSelector(f, spec.NodeAffinity.Required)
	}
}

func checkPersistentCSI(f check.Field, s *corev1.CSIPersistentVolumeSource) {
	checkCSI(f, &corev1.CSIVolumeSource{Driver: s.Driver})
	f.Child("volumeHandle").Need(s.VolumeHandle)
	secret := func(name string, ref *corev1.SecretReference) {
		if ref != nil {
			f.Child(name, "name").Must(ref.Name, validation.IsDNS1123Subdomain)
			f.Child(name, "namespace").Must(ref.Namespace, validation.IsDNS1123Label)
		}
	}
	secret("controllerPublishSecretRef", s.ControllerPublishSecretRef)
	secret("controllerExpandSecretRef", s.ControllerExpandSecretRef)
	secret("nodePublishSecretRef", s.NodePublishSecretRef)
	secret("nodeExpandSecretRef", s.NodeExpandSecretRef)
}
