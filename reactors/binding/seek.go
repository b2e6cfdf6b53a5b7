package binding

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/claims"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/storage"
)

// seek takes a claim that no volume fits one step towards having one made, or else notes what it waits for.
func seek(v *view.View, pvc claim, obstacle string) []loop.Change {
	next := pvc.Object.DeepCopy()
	note := func(reason, message string) []loop.Change {
		return []loop.Change{loop.Note(pvc.Kind, pvc.Object, event.Notice{Reason: reason, Message: message}).CausedBy(pvc.Marks.Spec)}
	}
	update := func(eventType string, cause event.Seq, reason string, notices ...event.Notice) []loop.Change {
		return []loop.Change{loop.Update(core.PersistentVolumeClaims, next).As(eventType).CausedBy(cause).Because("%s", reason).Noticing(notices...)}
	}
	if pvc.Object.Spec.VolumeName != "" {
		return note("FailedBinding", obstacle)
	}
	if class, exists := claims.DefaultClass(v); exists && core.LeavesClassOpen(next) {
		claims.AssignClass(next, class.Object)
		return update(event.ClaimClassAssigned, max(pvc.Marks.Spec, class.Marks.Created, class.Marks.Options),
			"it names no class, and "+class.Object.Name+" is the default")
	}
	class, exists := claims.ClassOf(v, next)
	if name := core.ClaimClass(next); !exists && name != "" {
		return note("FailedBinding", "there is no StorageClass "+name+", and "+obstacle)
	} else if !exists {
		return note("FailedBinding", obstacle)
	}
	provisioner := class.Object.Provisioner
	waits := storage.WaitsForPod(class.Object) && next.Annotations[core.SelectedNode] == ""
	switch node, pod := consumer(v, pvc); {
	case waits && node == nil:
		return note("WaitForFirstConsumer", "it gets its volume once a pod needs it")
	case provisioner == storage.NoProvisioner:
		return note("FailedBinding", obstacle)
	case waits && !metav1.HasAnnotation(next.ObjectMeta, core.Provisioner): // once only, since a provisioner may turn the node down
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, core.SelectedNode, node.Name)
		return update(event.ClaimNodeSelected, max(pod.Marks.Spec, pvc.Marks.Spec), "pod "+pod.Subject.Name+", which needs it, is on "+node.Name+" already")
	case next.Annotations[core.Provisioner] != provisioner:
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, core.Provisioner, provisioner)
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, core.BetaProvisioner, provisioner)
		return update(event.ProvisioningRequested, max(pvc.Version, class.Marks.Created), "no volume fits it, so "+provisioner+" is to make one",
			event.Notice{Reason: "ExternalProvisioning", Message: "Waiting for " + provisioner + " to make a volume"})
	}
	return nil
}

// consumer finds a pod that is on a node and uses a claim. The node is nil if there is none.
func consumer(v *view.View, pvc claim) (*corev1.Node, *view.Facts) {
	for pod := range view.Indexed(v, core.Pods, core.Uses(pvc.Subject)) {
		if node, ok := view.Get(v, core.Nodes, "", pod.Object.Spec.NodeName); ok && !core.PodFinished(pod.Object) {
			return node.Object, pod.Facts
		}
	}
	return nil, nil
}
