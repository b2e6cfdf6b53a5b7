// Package provision is Wake's own provisioner, whose volumes are directories on nodes.
//
// It stands where a CSI driver's sidecar would: it makes a PersistentVolume for each claim that the binder has marked for
// it, on the node that the scheduler has selected, and deletes it once it is released. The node makes the directory when a
// pod first needs it, and a finalizer keeps a deleted volume until the node has erased that.
package provision

import (
	"cmp"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/projections/claims"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/storage"
)

// usualFolder stands in a volume's path if its node has not named its own.
const usualFolder = "/var/lib/wake/agent/volumes"

// Reactors are all that make up the provisioner.
func Reactors() []loop.Reactor { return []loop.Reactor{Class(), Volumes(), Reclaim()} }

// Volumes makes the reactor that makes volumes. Its keys are claims.
func Volumes() loop.Reactor {
	return loop.Reactor{Name: "provision", Version: 1, Keys: claimKeys, Decide: provision}
}

func claimKeys(v *view.View, c view.Change) (keys []loop.Key) {
	switch c.Kind {
	case core.PersistentVolumeClaims.Kind:
		if c.Latest().Object.GetAnnotations()[core.Provisioner] == core.LocalProvisioner {
			return []loop.Key{c.Subject}
		}
	case storage.StorageClasses.Kind:
		for pvc := range view.Indexed(v, core.PersistentVolumeClaims, core.Unmatched(c.Subject.Name)) {
			keys = append(keys, pvc.Subject)
		}
	}
	return keys
}

func provision(in loop.Input) (d loop.Decision) {
	pvc, ok := view.Get(in.View, core.PersistentVolumeClaims, in.Key.Namespace, in.Key.Name)
	if !ok || pvc.Marks.Deleting != 0 || pvc.Object.Spec.VolumeName != "" || pvc.Object.Annotations[core.Provisioner] != core.LocalProvisioner {
		return d
	}
	class, ok := claims.ClassOf(in.View, pvc.Object)
	name, selected := "pvc-"+string(pvc.Object.UID), pvc.Object.Annotations[core.SelectedNode]
	if !ok || class.Object.Provisioner != core.LocalProvisioner || selected == "" || in.View.Lookup(core.PersistentVolumes.Subject("", name)) != nil {
		return d
	}
	node, exists := view.Get(in.View, core.Nodes, "", selected)
	switch lack := unmet(&pvc.Object.Spec); {
	case lack != "":
		message := fmt.Sprintf("%s makes only empty directories, and the claim asks for %s", core.LocalProvisioner, lack)
		d.Add(loop.Note(pvc.Kind, pvc.Object, event.Notice{Warning: true, Reason: "ProvisioningFailed", Message: message}).CausedBy(pvc.Version))
	case !exists:
		next := pvc.Object.DeepCopy()
		delete(next.Annotations, core.SelectedNode)
		d.Add(loop.Update(core.PersistentVolumeClaims, next).As(event.ClaimNodeDropped).CausedBy(pvc.Version).Because("there is no node %s", selected))
	default:
		d.Guards = []loop.Guard{{Subject: pvc.Subject, Version: pvc.Version}}
		notice := event.Notice{Regarding: pvc.Kind.Reference(pvc.Object), Reason: "ProvisioningSucceeded", Message: "Successfully provisioned volume " + name}
		d.Add(loop.Create(core.PersistentVolumes, volumeFor(name, pvc.Object, class.Object, node.Object)).As(event.VolumeProvisioned).
			CausedBy(max(pvc.Version, class.Marks.Created)).Because("claim %s/%s needs a volume on %s", in.Key.Namespace, in.Key.Name, selected).Noticing(notice))
	}
	return d
}

// unmet names what a claim asks for that a new directory cannot give, or gives "".
func unmet(spec *corev1.PersistentVolumeClaimSpec) string {
	switch {
	case ptr.Deref(spec.VolumeMode, "") == corev1.PersistentVolumeBlock:
		return "a block device"
	case spec.DataSource != nil || spec.DataSourceRef != nil:
		return "the data of a dataSource"
	case spec.Selector != nil:
		return "a volume that matches its selector"
	case ptr.Deref(spec.VolumeAttributesClassName, "") != "":
		return "a volumeAttributesClassName"
	}
	return ""
}

func volumeFor(name string, pvc *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, node *corev1.Node) *corev1.PersistentVolume {
	folder := cmp.Or(node.Annotations[core.VolumeFolder], usualFolder)
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Annotations: map[string]string{core.ProvisionedBy: core.LocalProvisioner}, Finalizers: []string{core.DataProtection},
		},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: path.Join(folder, name)}},
			NodeAffinity:                  core.OnlyOn(node),
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *pvc.Spec.Resources.Requests.Storage()},
			AccessModes:                   pvc.Spec.AccessModes,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			ClaimRef:                      core.RefTo(pvc),
		},
	}
}
