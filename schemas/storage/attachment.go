package storage

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/podspec"
	"wake/schemas/table"
)

// VolumeAttachments is the VolumeAttachment kind.
var VolumeAttachments = kind.Define[storagev1.VolumeAttachmentList](kind.Definition[*storagev1.VolumeAttachment]{
	Names: kind.Names{GVK: storagev1.SchemeGroupVersion.WithKind("VolumeAttachment"), Plural: "volumeattachments"},
	Rules: kind.Rules[*storagev1.VolumeAttachment]{
		PrepareCreate: func(a *storagev1.VolumeAttachment) { a.Status = storagev1.VolumeAttachmentStatus{} },
		PrepareUpdate: func(a, old *storagev1.VolumeAttachment) { a.Status = old.Status },
		PrepareStatus: func(a, old *storagev1.VolumeAttachment) {
			a.Spec, a.Labels, a.Annotations, a.Finalizers, a.OwnerReferences = old.Spec, old.Labels, old.Annotations, old.Finalizers, old.OwnerReferences
		},
		Validate:       validateAttachment,
		ValidateUpdate: validateAttachmentUpdate,
		ValidateStatus: validateAttachmentUpdate,
		Cells: func(a *storagev1.VolumeAttachment, now time.Time) []any {
			return []any{a.Name, a.Spec.Attacher, AttachedVolume(a).Name, a.Spec.NodeName, a.Status.Attached, table.AgeOf(a, now)}
		},
		EventType: func(a, old *storagev1.VolumeAttachment) string {
			if a.Status.Attached && !old.Status.Attached {
				return event.VolumeAttached
			}
			return ""
		},
		Node:    func(a *storagev1.VolumeAttachment) string { return a.Spec.NodeName },
		Facets:  func(a *storagev1.VolumeAttachment) kind.Facets { return kind.Facets{Ready: a.Status.Attached} },
		Indexes: func(a *storagev1.VolumeAttachment) []string { return []string{core.Names(AttachedVolume(a))} },
	},
	Columns: []table.Column{
		{Name: "Name", Type: "string", Format: "name", Description: table.Name.Description},
		{Name: "Attacher", Type: "string", Format: "name", Description: "The driver that is to attach it."},
		table.Text("PV", "The volume."),
		table.Text("Node", "The node that needs it."),
		flagColumn("Attached", "Whether the driver has attached it."),
		table.Age,
	},
})

// AttachedVolume names an attachment's PersistentVolume. The name is empty if the attachment describes a volume itself.
func AttachedVolume(a *storagev1.VolumeAttachment) event.Subject {
	return core.PersistentVolumes.Subject("", ptr.Deref(a.Spec.Source.PersistentVolumeName, ""))
}

// AttachmentName is that of a volume's attachment to a node. Some drivers work it out for themselves.
func AttachmentName(source *corev1.CSIPersistentVolumeSource, node string) string {
	return fmt.Sprintf("csi-%x", sha256.Sum256([]byte(source.VolumeHandle+source.Driver+node)))
}

// UniqueName is how a Node's status lists a volume that is in use on it.
func UniqueName(driver, handle string) corev1.UniqueVolumeName {
	return corev1.UniqueVolumeName(uniquePrefix + driver + "^" + handle)
}

const uniquePrefix = "kubernetes.io/csi/"

// InUse reports whether a Node lists the volume of an attachment as one that it may have mounted.
func InUse(node *corev1.Node, a *storagev1.VolumeAttachment) bool {
	return slices.ContainsFunc(node.Status.VolumesInUse, func(name corev1.UniqueVolumeName) bool {
		driver, handle, _ := strings.Cut(strings.TrimPrefix(string(name), uniquePrefix), "^")
		return AttachmentName(&corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: handle}, node.Name) == a.Name
	})
}

func validateAttachment(a *storagev1.VolumeAttachment) field.ErrorList {
	root := check.ClusterWide(&a.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	spec, status := root.Child("spec"), root.Child("status")
	checkDriverName(spec.Child("attacher"), a.Spec.Attacher)
	spec.Child("nodeName").Is(a.Spec.NodeName, validation.IsDNS1123Subdomain)
	switch f, source := spec.Child("source"), a.Spec.Source; {
	case source.PersistentVolumeName == nil && source.InlineVolumeSpec == nil:
		f.Required("either persistentVolumeName or inlineVolumeSpec")
	case source.PersistentVolumeName != nil && source.InlineVolumeSpec != nil:
		f.Forbidden("only one of persistentVolumeName and inlineVolumeSpec may be set")
	case source.InlineVolumeSpec != nil:
		checkInline(f.Child("inlineVolumeSpec"), source.InlineVolumeSpec)
	default:
		f.Child("persistentVolumeName").Need(*source.PersistentVolumeName)
		f.Child("persistentVolumeName").Is(*source.PersistentVolumeName, validation.IsDNS1123Subdomain)
	}
	status.Child("attachmentMetadata").MaxBytes(bytesOf(a.Status.AttachmentMetadata), maxMapBytes)
	checkError(status.Child("attachError"), a.Status.AttachError)
	checkError(status.Child("detachError"), a.Status.DetachError)
	return root.Faults()
}

func checkInline(f check.Field, spec *corev1.PersistentVolumeSpec) {
	const unclaimed = "only a PersistentVolume may have this"
	podspec.CheckAccess(f, spec.AccessModes, spec.VolumeMode)
	podspec.CheckPersistentSource(f, spec)
	if spec.CSI == nil {
		f.Child("csi").Required("")
	}
	f.Child("capacity").ForbiddenIf(len(spec.Capacity) > 0, unclaimed)
	f.Child("claimRef").ForbiddenIf(spec.ClaimRef != nil, unclaimed)
	f.Child("storageClassName").ForbiddenIf(spec.StorageClassName != "", unclaimed)
	policy := spec.PersistentVolumeReclaimPolicy
	f.Child("persistentVolumeReclaimPolicy").ForbiddenIf(policy != "" && policy != corev1.PersistentVolumeReclaimRetain, "must be Retain")
}

func checkError(f check.Field, e *storagev1.VolumeError) {
	if e != nil {
		f.Child("message").MaxBytes(len(e.Message), 1024)
	}
}

func validateAttachmentUpdate(a, old *storagev1.VolumeAttachment) field.ErrorList {
	root := check.Update(&a.ObjectMeta, &old.ObjectMeta, validateAttachment(a)...)
	root.Child("spec").Immutable(&a.Spec, &old.Spec)
	return root.Faults()
}
