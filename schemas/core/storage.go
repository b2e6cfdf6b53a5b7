package core

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"wake/schemas/event"
)

// The finalizers that keep a claim while a pod uses it, and a volume while it is bound.
const (
	ClaimProtection  = "kubernetes.io/pvc-protection"
	VolumeProtection = "kubernetes.io/pv-protection"
)

// The annotations that record a binding.
const (
	// BindCompleted marks a claim that has had its volume, and so will take no other.
	BindCompleted = "pv.kubernetes.io/bind-completed"
	// BoundByController marks a claim or volume whose author did not choose the other.
	BoundByController = "pv.kubernetes.io/bound-by-controller"
)

// Protect adds one of those finalizers, unless it is there.
func Protect(obj metav1.Object, finalizer string) {
	if !slices.Contains(obj.GetFinalizers(), finalizer) {
		obj.SetFinalizers(append(obj.GetFinalizers(), finalizer))
	}
}

// Unmatched is the index term of the volumes and claims of a class that name no claim or volume.
func Unmatched(class string) string { return "unmatched " + class }

// Names is the index term of the volumes that name a claim, or of the claims that name a volume.
func Names(other event.Subject) string { return "names " + other.String() }

// Tuned is the index term of the volumes and claims that name a VolumeAttributesClass.
func Tuned(class string) string { return "tuned " + class }

// Classless is the index term of the claims that name no volume, and leave their class to the cluster.
const Classless = "classless"

func volumeIndexes(pv *corev1.PersistentVolume) []string {
	terms := []string{Unmatched(VolumeClass(pv))}
	if pv.Spec.ClaimRef != nil {
		terms[0] = Names(ClaimOf(pv))
	}
	if source := pv.Spec.CSI; source != nil {
		terms = append(terms, DrivenBy(source.Driver))
	}
	for _, secret := range VolumeSecrets(pv) {
		terms = append(terms, Uses(secret))
	}
	if node := LocalNode(pv); node != "" && Condemned(pv) {
		terms = append(terms, ErasedOn(node))
	}
	if class := pv.Spec.VolumeAttributesClassName; class != nil {
		terms = append(terms, Tuned(*class))
	}
	return terms
}

func claimIndexes(pvc *corev1.PersistentVolumeClaim) (terms []string) {
	if class := pvc.Spec.VolumeAttributesClassName; class != nil {
		terms = append(terms, Tuned(*class))
	}
	if name := pvc.Spec.VolumeName; name != "" {
		return append(terms, Names(event.Subject{Resource: "persistentvolumes", Name: name}))
	}
	if LeavesClassOpen(pvc) {
		terms = append(terms, Classless)
	}
	if TakesClassless(pvc) {
		terms = append(terms, Unmatched(""))
	}
	return append(terms, Unmatched(ClaimClass(pvc)))
}

// PodClaims lists the PersistentVolumeClaims that a pod names, or that are made for it.
func PodClaims(pod *corev1.Pod) (claims []event.Subject) {
	for i := range pod.Spec.Volumes {
		if volume := &pod.Spec.Volumes[i]; Claimed(volume) {
			claims = append(claims, PersistentVolumeClaims.Subject(pod.Namespace, ClaimName(pod, volume)))
		}
	}
	return claims
}

// Claimed reports whether a claim is behind a pod's volume.
func Claimed(volume *corev1.Volume) bool {
	return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil
}

// ClaimName is that of the claim behind a volume which is Claimed.
func ClaimName(pod *corev1.Pod, volume *corev1.Volume) string {
	if volume.PersistentVolumeClaim != nil {
		return volume.PersistentVolumeClaim.ClaimName
	}
	return pod.Name + "-" + volume.Name
}

// DrivenBy is the index term of a CSI driver's volumes.
func DrivenBy(driver string) string { return "driven by " + driver }

// VolumeSecrets lists the Secrets that a node passes to a volume's driver. They may be in any namespace.
func VolumeSecrets(pv *corev1.PersistentVolume) (secrets []event.Subject) {
	if source := pv.Spec.CSI; source != nil {
		for _, ref := range []*corev1.SecretReference{source.NodeStageSecretRef, source.NodePublishSecretRef} {
			if ref != nil {
				secrets = append(secrets, event.Subject{Resource: "secrets", Namespace: ref.Namespace, Name: ref.Name})
			}
		}
	}
	return secrets
}

// Reaches reports whether a volume's node affinity allows a node. A term that cannot be read allows none.
func Reaches(node *corev1.Node, pv *corev1.PersistentVolume) bool { return Reach(pv)(node) }

// Reach is Reaches for many nodes.
func Reach(pv *corev1.PersistentVolume) func(*corev1.Node) bool {
	affinity := pv.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil {
		return func(*corev1.Node) bool { return true }
	}
	selector := nodeaffinity.NewLazyErrorNodeSelector(affinity.Required)
	return func(node *corev1.Node) bool {
		matches, err := selector.Match(node)
		return matches && err == nil
	}
}

// ClaimOf names the claim in a volume's claimRef, which must be set.
func ClaimOf(pv *corev1.PersistentVolume) event.Subject {
	return event.Subject{Resource: "persistentvolumeclaims", Namespace: pv.Spec.ClaimRef.Namespace, Name: pv.Spec.ClaimRef.Name}
}

// VolumeClass is a volume's storage class, or "".
func VolumeClass(pv *corev1.PersistentVolume) string { return classOf(pv, pv.Spec.StorageClassName) }

// ClaimClass is the storage class that a claim asks for, or "".
func ClaimClass(pvc *corev1.PersistentVolumeClaim) string {
	return classOf(pvc, ptr.Deref(pvc.Spec.StorageClassName, ""))
}

// classOf prefers the annotation that the field replaced, as Kubernetes does.
func classOf(obj metav1.Object, field string) string {
	if class, annotated := obj.GetAnnotations()[corev1.BetaStorageClassAnnotation]; annotated {
		return class
	}
	return field
}

func isBlock(mode *corev1.PersistentVolumeMode) bool {
	return ptr.Deref(mode, "") == corev1.PersistentVolumeBlock
}

// KeptFor reports whether a volume's claimRef names that claim, and not an earlier one of its name.
func KeptFor(pv *corev1.PersistentVolume, pvc *corev1.PersistentVolumeClaim) bool {
	ref := pv.Spec.ClaimRef
	return ref != nil && ref.Namespace == pvc.Namespace && ref.Name == pvc.Name && (ref.UID == "" || ref.UID == pvc.UID)
}

// Bound reports whether a claim and a volume name each other. One side alone proves nothing, as anyone may write a claim.
func Bound(pv *corev1.PersistentVolume, pvc *corev1.PersistentVolumeClaim) bool {
	return pvc.Spec.VolumeName == pv.Name && KeptFor(pv, pvc) && pv.Spec.ClaimRef.UID != ""
}

// Misfit says why a claim cannot have a volume, in words that follow the volume's name, or gives "" if it can.
// A volume that is kept for the claim need not be of its class, and neither it nor one that the claim names need match its selector.
func Misfit(pv *corev1.PersistentVolume, pvc *corev1.PersistentVolumeClaim) string {
	kept, named, ref := KeptFor(pv, pvc), pvc.Spec.VolumeName == pv.Name, pv.Spec.ClaimRef
	size, wanted := pv.Spec.Capacity.Storage(), pvc.Spec.Resources.Requests.Storage()
	lacking := slices.IndexFunc(pvc.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool {
		return !slices.Contains(pv.Spec.AccessModes, mode)
	})
	switch {
	case kept && named:
		return ""
	case ref != nil && !kept && pv.Status.Phase == corev1.VolumeReleased:
		return "is Released, and still holds the data of a deleted claim"
	case ref != nil && !kept:
		return "belongs to another claim"
	case pv.DeletionTimestamp != nil:
		return "is being deleted"
	case !kept && VolumeClass(pv) != ClaimClass(pvc) && (VolumeClass(pv) != "" || !TakesClassless(pvc)):
		return fmt.Sprintf("is of class %q, not %q", VolumeClass(pv), ClaimClass(pvc))
	case size.Cmp(*wanted) < 0:
		return fmt.Sprintf("has %s, less than %s", size, wanted)
	case lacking >= 0:
		return "does not offer " + string(pvc.Spec.AccessModes[lacking])
	case isBlock(pv.Spec.VolumeMode) != isBlock(pvc.Spec.VolumeMode):
		return "has another volumeMode"
	case ptr.Deref(pv.Spec.VolumeAttributesClassName, "") != ptr.Deref(pvc.Spec.VolumeAttributesClassName, ""):
		return "has another volumeAttributesClassName"
	case !kept && !named && !selects(pvc.Spec.Selector, pv.Labels):
		return "does not match the claim's selector"
	}
	return ""
}

func selects(selector *metav1.LabelSelector, have labels.Set) bool {
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || (err == nil && matcher.Matches(have))
}
