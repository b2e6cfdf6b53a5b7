package core

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/podspec"
	"wake/schemas/table"
)

// PersistentVolumes is the PersistentVolume kind.
var PersistentVolumes = kind.Define[corev1.PersistentVolumeList](kind.Definition[*corev1.PersistentVolume]{
	Names: kind.Names{GVK: corev1.SchemeGroupVersion.WithKind("PersistentVolume"), Plural: "persistentvolumes", ShortNames: []string{"pv"}},
	Rules: kind.Rules[*corev1.PersistentVolume]{
		Default:        defaultVolume,
		PrepareCreate:  prepareVolume,
		PrepareUpdate:  func(pv, old *corev1.PersistentVolume) { pv.Status = old.Status },
		PrepareStatus:  prepareVolumeStatus,
		Validate:       validateVolume,
		ValidateUpdate: validateVolumeUpdate,
		ValidateStatus: func(pv, old *corev1.PersistentVolume) field.ErrorList {
			return check.Update(&pv.ObjectMeta, &old.ObjectMeta).Faults()
		},
		Warn:  warnVolume,
		Cells: volumeCells,
		Facets: func(pv *corev1.PersistentVolume) kind.Facets {
			return kind.Facets{Spec: &pv.Spec, Ready: pv.Status.Phase}
		},
		Indexes: volumeIndexes,
	},
	Columns: []table.Column{
		table.Name, capacityColumn, accessModesColumn,
		table.Text("Reclaim Policy", "What is to become of it once its claim is gone."),
		table.Text("Status", "Whether it is free, bound or released."),
		table.Text("Claim", "The claim that it is bound to or kept for."),
		classColumn, attributesClassColumn,
		table.Text("Reason", "Why it has failed."),
		table.Age, volumeModeColumn,
	},
})

// The columns that volumes and claims share.
var (
	capacityColumn        = table.Text("Capacity", "The volume's size.")
	accessModesColumn     = table.Text("Access Modes", "The ways in which the volume can be mounted.")
	classColumn           = table.Text("StorageClass", "The class within which volumes and claims are matched.")
	attributesClassColumn = table.Text("VolumeAttributesClass", "The class of the volume's tunable attributes.")
	volumeModeColumn      = table.Wide(table.Text("VolumeMode", "Whether it is a filesystem or a block device."))
)

func defaultVolume(pv *corev1.PersistentVolume) {
	spec := &pv.Spec
	pv.Status.Phase = cmp.Or(pv.Status.Phase, corev1.VolumePending)
	spec.PersistentVolumeReclaimPolicy = cmp.Or(spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	spec.VolumeMode = cmp.Or(spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	podspec.RoundUp(spec.Capacity)
	podspec.DefaultPersistentSource(&spec.PersistentVolumeSource)
}

func prepareVolume(pv *corev1.PersistentVolume) {
	pv.Status = corev1.PersistentVolumeStatus{Phase: corev1.VolumePending, LastPhaseTransitionTime: new(pv.CreationTimestamp)}
	Protect(pv, VolumeProtection)
}

func prepareVolumeStatus(pv, old *corev1.PersistentVolume) {
	pv.Spec = old.Spec
	pv.Status.LastPhaseTransitionTime = cmp.Or(pv.Status.LastPhaseTransitionTime, old.Status.LastPhaseTransitionTime)
}

func validateVolume(pv *corev1.PersistentVolume) field.ErrorList {
	f, spec := check.ClusterWide(&pv.ObjectMeta, apivalidation.NameIsDNSSubdomain).Child("spec"), &pv.Spec
	podspec.CheckAccess(f, spec.AccessModes, spec.VolumeMode)
	podspec.CheckPersistentSource(f, spec)
	checkCapacity(f.Child("capacity"), spec.Capacity)
	f.Child("storageClassName").May(spec.StorageClassName, validation.IsDNS1123Subdomain)

	policy := f.Child("persistentVolumeReclaimPolicy")
	check.OneOf(policy, spec.PersistentVolumeReclaimPolicy,
		corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRecycle, corev1.PersistentVolumeReclaimRetain)
	policy.ForbiddenIf(spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRecycle &&
		spec.HostPath != nil && path.Clean(spec.HostPath.Path) == "/", "a host's root may not be recycled")

	if class := spec.VolumeAttributesClassName; class != nil {
		f.Child("volumeAttributesClassName").Must(*class, validation.IsDNS1123Subdomain)
		if spec.CSI == nil {
			f.Child("csi").Required("only a CSI volume can have a volumeAttributesClassName")
		}
	}
	return f.Faults()
}

func checkCapacity(f check.Field, capacity corev1.ResourceList) {
	if len(capacity) == 0 {
		f.Required("")
	}
	if _, sized := capacity[corev1.ResourceStorage]; !sized || len(capacity) > 1 {
		f.Add(field.NotSupported(f.Path(), capacity, []corev1.ResourceName{corev1.ResourceStorage}))
	}
	for _, name := range check.Keys(capacity) {
		if size := capacity[name]; size.Sign() <= 0 {
			f.Key(string(name)).Invalid(size.String(), "must be greater than 0")
		}
	}
}

// validateVolumeUpdate gives Kubernetes' paths, some of which leave out spec.
func validateVolumeUpdate(pv, old *corev1.PersistentVolume) field.ErrorList {
	root := check.Update(&pv.ObjectMeta, &old.ObjectMeta, validateVolume(pv)...)
	source := pv.Spec.PersistentVolumeSource.DeepCopy()
	if source.CSI != nil && old.Spec.CSI != nil && old.Spec.CSI.ControllerExpandSecretRef == nil {
		source.CSI.ControllerExpandSecretRef = nil // it may be set once
	}
	root.Child("spec", "persistentvolumesource").ForbiddenIf(!equality.Semantic.DeepEqual(source, &old.Spec.PersistentVolumeSource),
		"where a volume's data is cannot be changed")
	root.Child("volumeMode").Immutable(pv.Spec.VolumeMode, old.Spec.VolumeMode)
	if old.Spec.NodeAffinity != nil {
		root.Child("nodeAffinity").Immutable(pv.Spec.NodeAffinity, old.Spec.NodeAffinity)
	}
	root.Child("spec", "volumeAttributesClassName").
		ForbiddenIf(pv.Spec.VolumeAttributesClassName == nil && old.Spec.VolumeAttributesClassName != nil, "may not be removed")
	return root.Faults()
}

func warnVolume(pv *corev1.PersistentVolume) []string {
	f, spec := check.Object().Child("spec"), &pv.Spec
	podspec.WarnPersistentSource(f, &spec.PersistentVolumeSource)
	podspec.WarnMode(f, spec.VolumeMode)
	f.Child("mountOptions").Ignored(len(spec.MountOptions) > 0 && spec.CSI == nil, "the directory is mounted as the host has it")
	policy := spec.PersistentVolumeReclaimPolicy
	f.Child("persistentVolumeReclaimPolicy").Ignored(policy != corev1.PersistentVolumeReclaimRetain && Reclaimer(pv) == "",
		"once its claim is gone, the volume stays Released and keeps its data")
	return f.Warnings()
}

func volumeCells(pv *corev1.PersistentVolume, now time.Time) []any {
	spec, claim := &pv.Spec, ""
	if ref := spec.ClaimRef; ref != nil {
		claim = ref.Namespace + "/" + ref.Name
	}
	return []any{
		pv.Name, spec.Capacity.Storage().String(), accessModesCell(spec.AccessModes), string(spec.PersistentVolumeReclaimPolicy),
		phaseCell(pv, string(pv.Status.Phase)), claim, VolumeClass(pv), ptr.Deref(spec.VolumeAttributesClassName, table.Unset),
		pv.Status.Reason, table.AgeOf(pv, now), string(ptr.Deref(spec.VolumeMode, table.Unset)),
	}
}

func phaseCell(obj kind.Object, phase string) string {
	if obj.GetDeletionTimestamp() != nil {
		return "Terminating"
	}
	return phase
}

func accessModesCell(modes []corev1.PersistentVolumeAccessMode) string {
	var short []string
	for _, known := range []struct {
		mode  corev1.PersistentVolumeAccessMode
		short string
	}{{corev1.ReadWriteOnce, "RWO"}, {corev1.ReadOnlyMany, "ROX"}, {corev1.ReadWriteMany, "RWX"}, {corev1.ReadWriteOncePod, "RWOP"}} {
		if slices.Contains(modes, known.mode) {
			short = append(short, known.short)
		}
	}
	return strings.Join(short, ",")
}
