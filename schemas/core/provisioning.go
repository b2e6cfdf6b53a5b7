package core

import (
	"cmp"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations through which the scheduler, the binder and a provisioner work together.
const (
	// SelectedNode on a claim is where its volume is to be made. A provisioner removes it to ask for another node.
	SelectedNode = "volume.kubernetes.io/selected-node"
	// Provisioner on a claim says that no volume fits it, and who is to make one. Older sidecars read BetaProvisioner.
	Provisioner     = "volume.kubernetes.io/storage-provisioner"
	BetaProvisioner = "volume.beta.kubernetes.io/storage-provisioner"
	// ProvisionedBy on a volume says who made it, and so who is to delete it.
	ProvisionedBy = "pv.kubernetes.io/provisioned-by"
)

// The names of Wake's own provisioner, whose volumes are directories on nodes.
const (
	LocalProvisioner = "wake/local"
	// ClassDefaulted marks a claim that got a class of that provisioner only by naming none.
	ClassDefaulted = "wake/class-defaulted"
	// VolumeFolder on a Node is the folder that holds those directories.
	VolumeFolder = "wake/volume-folder"
	// DataProtection is the finalizer that keeps such a volume until its node has erased it.
	DataProtection = "wake/erase-data"
)

// LeavesClassOpen reports whether a claim says nothing of its class. One that says "" asks for a volume with none.
func LeavesClassOpen(pvc *corev1.PersistentVolumeClaim) bool {
	return pvc.Spec.StorageClassName == nil && !metav1.HasAnnotation(pvc.ObjectMeta, corev1.BetaStorageClassAnnotation)
}

// TakesClassless reports whether a claim, though it has a class, may have a volume with none. Wake's default class
// is there unasked, and so must not part the claims and volumes that would pair up in a cluster without one.
func TakesClassless(pvc *corev1.PersistentVolumeClaim) bool {
	return metav1.HasAnnotation(pvc.ObjectMeta, ClassDefaulted)
}

// OnlyOn is the node affinity of a volume of Wake's own. It goes by the label, which is all that kubectl describes,
// unless the node has no agent to keep that.
func OnlyOn(node *corev1.Node) *corev1.VolumeNodeAffinity {
	is := func(key string) []corev1.NodeSelectorRequirement {
		return []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Name}}}
	}
	term := corev1.NodeSelectorTerm{MatchExpressions: is(corev1.LabelHostname)}
	if node.Labels[corev1.LabelHostname] != node.Name {
		term = corev1.NodeSelectorTerm{MatchFields: is(metav1.ObjectNameField)}
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
}

// LocalNode is the node that holds a volume of Wake's own, or "" for any other volume. Anyone who may write a volume
// can make it look like one, so the node takes only its name from it, and never its path.
func LocalNode(pv *corev1.PersistentVolume) string {
	local, affinity := pv.Spec.Local, pv.Spec.NodeAffinity
	if pv.Annotations[ProvisionedBy] != LocalProvisioner || local == nil || path.Base(local.Path) != pv.Name || affinity == nil || affinity.Required == nil {
		return ""
	}
	terms := affinity.Required.NodeSelectorTerms
	if len(terms) != 1 {
		return ""
	}
	all := slices.Concat(terms[0].MatchExpressions, terms[0].MatchFields)
	if len(all) != 1 || all[0].Operator != corev1.NodeSelectorOpIn || len(all[0].Values) != 1 ||
		all[0].Key != corev1.LabelHostname && all[0].Key != metav1.ObjectNameField {
		return ""
	}
	return all[0].Values[0]
}

// Reclaimer names who is to delete a volume and its data once its claim is gone, or gives "" if they stay.
func Reclaimer(pv *corev1.PersistentVolume) string {
	switch maker := pv.Annotations[ProvisionedBy]; {
	case pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete, maker == LocalProvisioner && LocalNode(pv) == "":
		return ""
	case pv.Spec.CSI != nil:
		return cmp.Or(maker, pv.Spec.CSI.Driver)
	default:
		return maker
	}
}

// Condemned reports whether a volume of Wake's own waits for nothing but its node to erase it. One that is bound
// is not, even if someone has removed the finalizer that says so, since a pod may be writing to it.
func Condemned(pv *corev1.PersistentVolume) bool {
	return pv.DeletionTimestamp != nil && pv.Status.Phase != corev1.VolumeBound && Reclaimer(pv) == LocalProvisioner &&
		slices.Contains(pv.Finalizers, DataProtection) && !slices.Contains(pv.Finalizers, VolumeProtection)
}

// ErasedOn is the index term of the Condemned volumes of a node.
func ErasedOn(node string) string { return "erased on " + node }

// RefTo is the claimRef of a volume that is a claim's.
func RefTo(pvc *corev1.PersistentVolumeClaim) *corev1.ObjectReference {
	return &corev1.ObjectReference{
		APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: pvc.Namespace, Name: pvc.Name, UID: pvc.UID, ResourceVersion: pvc.ResourceVersion,
	}
}
