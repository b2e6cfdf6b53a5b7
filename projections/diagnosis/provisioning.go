package diagnosis

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/claims"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/report"
	"wake/schemas/storage"
)

// awaitsPod reports whether nothing is to happen to a claim before a node is chosen for one of its pods.
func (w *walk) awaitsPod(pvc claim) bool {
	class, exists := claims.ClassOf(w.View, pvc.Object)
	if !exists || !storage.WaitsForPod(class.Object) || pvc.Marks.Deleting != 0 || pvc.Object.Spec.VolumeName != "" {
		return false
	}
	for range view.Indexed(w.View, core.Pods, core.Uses(pvc.Subject)) {
		return false
	}
	return pvc.Object.Annotations[core.SelectedNode] == ""
}

// provisioning completes the finding on a claim that waits for a pod or for its provisioner, and reports whether it does.
func (w *walk) provisioning(pvc claim, f *report.Finding) bool {
	provisioner := pvc.Object.Annotations[core.Provisioner]
	switch failure, failed := pvc.LastNote("ProvisioningFailed"); {
	case w.awaitsPod(pvc):
		f.Severity, f.Cause, f.Next = report.SeverityWaiting, "its class gives it a volume once a pod needs it", "create a pod that uses it"
	case provisioner == "":
		return false
	case failed:
		f.Evidence, f.Cause, f.Next = failure.Seq, failure.Reason, "make the claim anew without that, or with a class whose driver offers it"
	case provisioner == core.LocalProvisioner:
		f.Cause, f.Next = provisioner+" has yet to make its volume", "check that its class still exists, and that the servers do not run with `--disable local-storage`"
	default:
		f.Cause = fmt.Sprintf("the provisioner %s has yet to make its volume", provisioner)
		f.Next = "see that it runs; its own account is among the events of " + kubectl("describe", pvc.Facts)
	}
	return true
}

// unknownClass completes the finding on a claim whose class is neither a StorageClass nor that of any volume, as in a
// manifest from another cluster, and reports whether this is one.
func (w *walk) unknownClass(pvc claim, f *report.Finding) bool {
	class := core.ClaimClass(pvc.Object)
	if _, exists := claims.ClassOf(w.View, pvc.Object); exists || class == "" || !w.readable(storage.StorageClasses.Subject("", class)) {
		return false
	}
	for pv := range view.List(w.View, core.PersistentVolumes, "") {
		if core.VolumeClass(pv.Object) == class || !w.readable(pv.Subject) {
			return false
		}
	}
	f.Cause = fmt.Sprintf("there is no StorageClass %s, and no PersistentVolume of that class", class)
	f.Next = "create either, or make the claim anew with a class that `kubectl get storageclass` lists"
	return true
}

// reclaiming reports a volume whose data is to be deleted and has not been, and returns whether this is one.
func (w *walk) reclaiming(pv view.Entry[*corev1.PersistentVolume]) bool {
	f, reclaimer := stuck(pv, report.StageReleased), core.Reclaimer(pv.Object)
	switch failure, failed := pv.LastNote("VolumeFailedDelete"); {
	case core.Condemned(pv.Object) && failed:
		f.Evidence, f.Cause, f.Next = failure.Seq, failure.Reason, "correct what the message names; the node keeps trying"
	case core.Condemned(pv.Object):
		f.Evidence, f.Cause = pv.Marks.Deleting, "node "+core.LocalNode(pv.Object)+" has yet to erase its data"
		f.Next = "bring the node back or, if the machine is gone for good, remove the finalizer " + core.DataProtection + " with " + kubectl("edit", pv.Facts)
	case reclaimer != "" && pv.Object.Status.Phase == corev1.VolumeReleased:
		f.Severity, f.Evidence = report.SeverityWaiting, pv.Marks.Ready
		f.Cause, f.Next = "its claim is gone, and "+reclaimer+" has yet to delete it", "wait; if it lasts, see that this provisioner runs"
	default:
		return false
	}
	w.add(f)
	return true
}

// unmounting reports a deleted pod that has stopped, and that a driver's volume keeps on its node.
func (w *walk) unmounting(p pod) {
	if note, failed := p.LastNote("FailedUnmount"); failed {
		f := stuck(p, report.StageTerminating)
		f.Evidence, f.Since, f.Cause = note.Seq, note.Time, "it has stopped, but cannot be unmounted: "+note.Reason
		f.Next = "see that the driver's pod runs on node " + p.Object.Spec.NodeName + ", and read its log; the node keeps trying"
		w.add(f)
	}
}
