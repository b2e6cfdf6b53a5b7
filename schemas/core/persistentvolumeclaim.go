package core

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/podspec"
	"wake/schemas/table"
)

// PersistentVolumeClaims is the PersistentVolumeClaim kind.
var PersistentVolumeClaims = kind.Define[corev1.PersistentVolumeClaimList](kind.Definition[*corev1.PersistentVolumeClaim]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"), Plural: "persistentvolumeclaims", Namespaced: true,
		ShortNames: []string{"pvc"},
	},
	Rules: kind.Rules[*corev1.PersistentVolumeClaim]{
		Default:        defaultClaim,
		PrepareCreate:  prepareClaim,
		PrepareUpdate:  prepareClaimUpdate,
		PrepareStatus:  func(pvc, old *corev1.PersistentVolumeClaim) { pvc.Spec = old.Spec },
		Validate:       validateClaim,
		ValidateUpdate: validateClaimUpdate,
		ValidateStatus: validateClaimStatus,
		Warn: func(pvc *corev1.PersistentVolumeClaim) []string {
			f := check.Object().Child("spec")
			podspec.WarnClaim(f, &pvc.Spec)
			return f.Warnings()
		},
		Cells: claimCells,
		Facets: func(pvc *corev1.PersistentVolumeClaim) kind.Facets {
			return kind.Facets{Spec: &pvc.Spec, Ready: pvc.Status.Phase}
		},
		Indexes: claimIndexes,
	},
	Columns: []table.Column{
		table.Name,
		table.Text("Status", "Whether it has a volume."),
		table.Text("Volume", "The volume that it has or asks for."),
		capacityColumn, accessModesColumn, classColumn, attributesClassColumn, table.Age, volumeModeColumn,
	},
})

func defaultClaim(pvc *corev1.PersistentVolumeClaim) {
	pvc.Status.Phase = cmp.Or(pvc.Status.Phase, corev1.ClaimPending)
	podspec.DefaultClaim(&pvc.Spec)
	podspec.RoundUp(pvc.Status.Capacity, pvc.Status.AllocatedResources)
}

func prepareClaim(pvc *corev1.PersistentVolumeClaim) {
	pvc.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
	Protect(pvc, ClaimProtection)
	mirrorDataSource(&pvc.Spec)
}

func prepareClaimUpdate(pvc, old *corev1.PersistentVolumeClaim) {
	pvc.Status = old.Status
	mirrorDataSource(&pvc.Spec)
}

// mirrorDataSource makes the two fields that name a source agree. The older one alone can name only two kinds.
func mirrorDataSource(spec *corev1.PersistentVolumeClaimSpec) {
	switch source, ref := spec.DataSource, spec.DataSourceRef; {
	case source == nil && ref != nil && ptr.Deref(ref.Namespace, "") == "":
		spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name}
	case source == nil || ref != nil:
	case isCopyable(ptr.Deref(source.APIGroup, ""), source.Kind):
		spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
	default:
		spec.DataSource = nil
	}
}

func isCopyable(group, kind string) bool {
	return (group == "" && kind == "PersistentVolumeClaim") || (group == "snapshot.storage.k8s.io" && kind == "VolumeSnapshot")
}

func validateClaim(pvc *corev1.PersistentVolumeClaim) field.ErrorList {
	root := check.Namespaced(&pvc.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	podspec.CheckClaim(root.Child("spec"), &pvc.Spec)
	return root.Faults()
}

func validateClaimUpdate(pvc, old *corev1.PersistentVolumeClaim) field.ErrorList {
	root := check.Update(&pvc.ObjectMeta, &old.ObjectMeta, validateClaim(pvc)...)
	const annotation = corev1.BetaStorageClassAnnotation

	// allowed is the old spec with every change that may be made to it.
	allowed := old.Spec.DeepCopy()
	allowed.VolumeName = cmp.Or(old.Spec.VolumeName, pvc.Spec.VolumeName)
	_, annotated := old.Annotations[annotation]
	if class := pvc.Spec.StorageClassName; old.Spec.StorageClassName == nil && class != nil && (!annotated || *class == ClaimClass(old)) {
		allowed.StorageClassName = class
	}
	if ClaimClass(pvc) != ClaimClass(old) || allowed.StorageClassName == nil {
		root.Child("metadata", "annotations", annotation).Immutable(pvc.Annotations[annotation], old.Annotations[annotation])
	}
	size := pvc.Spec.Resources.Requests.Storage()
	if pvc.Status.Phase == corev1.ClaimBound && allowed.Resources.Requests != nil {
		allowed.Resources.Requests[corev1.ResourceStorage] = *size
		allowed.VolumeAttributesClassName = pvc.Spec.VolumeAttributesClassName
	}
	root.Child("spec").ForbiddenIf(!equality.Semantic.DeepEqual(&pvc.Spec, allowed),
		"spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	root.Child("spec", "resources", "requests", "storage").ForbiddenIf(
		size.Cmp(*old.Spec.Resources.Requests.Storage()) < 0 && size.Cmp(*old.Status.Capacity.Storage()) <= 0,
		"may be lowered only while it stays above status.capacity")
	root.Child("volumeMode").Immutable(pvc.Spec.VolumeMode, old.Spec.VolumeMode) // path as in Kubernetes
	return root.Faults()
}

func validateClaimStatus(pvc, old *corev1.PersistentVolumeClaim) field.ErrorList {
	f := check.Update(&pvc.ObjectMeta, &old.ObjectMeta).Child("status")
	notNegative := func(f check.Field, sizes corev1.ResourceList) {
		for _, name := range check.Keys(sizes) {
			if size := sizes[name]; size.Sign() < 0 {
				f.Key(string(name)).Invalid(size.String(), "must not be negative")
			}
		}
	}
	notNegative(f.Child("capacity"), pvc.Status.Capacity)
	notNegative(f.Child("allocatedResources"), pvc.Status.AllocatedResources)
	return f.Faults()
}

func claimCells(pvc *corev1.PersistentVolumeClaim, now time.Time) []any {
	var capacity, modes string
	if pvc.Spec.VolumeName != "" {
		capacity, modes = pvc.Status.Capacity.Storage().String(), accessModesCell(pvc.Status.AccessModes)
	}
	return []any{
		pvc.Name, phaseCell(pvc, string(pvc.Status.Phase)), pvc.Spec.VolumeName, capacity, modes, ClaimClass(pvc),
		ptr.Deref(pvc.Spec.VolumeAttributesClassName, table.Unset), table.AgeOf(pvc, now), string(ptr.Deref(pvc.Spec.VolumeMode, table.Unset)),
	}
}
