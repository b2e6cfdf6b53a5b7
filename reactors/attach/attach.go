// Package attach keeps a VolumeAttachment for each CSI volume and each node whose pods use it. The driver's attacher acts on those.
//
// A node lists a volume in its status before it mounts it, and then checks that the attachment is not being deleted.
// An attachment is deleted only by a decision that saw no such entry, and that guards the Node. So one of the two always sees the other.
package attach

import (
	"fmt"
	"maps"
	"slices"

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

type (
	pod        = view.Entry[*corev1.Pod]
	volume     = view.Entry[*corev1.PersistentVolume]
	attachment = view.Entry[*storagev1.VolumeAttachment]
)

// New makes the reactor. Its keys are PersistentVolumes.
func New() loop.Reactor { return loop.Reactor{Name: "attach", Version: 1, Keys: keys, Decide: decide} }

func decide(in loop.Input) (d loop.Decision) {
	pv, ok := view.Get(in.View, core.PersistentVolumes, "", in.Key.Name)
	driven, holder := ok && pv.Object.Spec.CSI != nil, ""
	var wanted map[string][]pod
	if driven {
		wanted = users(in.View, pv)
	}
	for a := range view.Indexed(in.View, storage.VolumeAttachments, core.Names(in.Key)) {
		holder = a.Object.Spec.NodeName
		// One that a request made has no cause, and its volume may be still to come.
		if len(wanted[holder]) == 0 && a.Marks.Deleting == 0 && (driven || a.Marks.Origin != 0) {
			detach(in.View, &d, a)
		}
	}
	for _, node := range slices.Sorted(maps.Keys(wanted)) {
		pods, name := wanted[node], storage.AttachmentName(pv.Object.Spec.CSI, node)
		if a, exists := view.Get(in.View, storage.VolumeAttachments, "", name); exists {
			if failure := a.Object.Status.AttachError; failure != nil && !a.Object.Status.Attached {
				d.Add(warn(pods, a.Version, "AttachVolume.Attach failed for volume %q : %s", pv.Object.Name, failure.Message)...)
			}
		} else if holder != "" && !shared(pv.Object) {
			d.Add(warn(pods, 0, "Multi-Attach error for volume %q: it is still attached to node %s, and serves one node at a time", pv.Object.Name, holder)...)
		} else {
			d.Add(attach(pv, name, pods[0]))
			holder = node
		}
	}
	d.Changes = d.Changes[:min(len(d.Changes), loop.MaxChanges)]
	return d
}

// users gives, by node, the pods that need a volume attached.
func users(v *view.View, pv volume) map[string][]pod {
	driver, _ := claims.Driver(v, pv.Object.Spec.CSI.Driver)
	pvc, bound := claims.ClaimOf(v, pv.Object)
	if !bound || !ptr.Deref(driver.AttachRequired, true) {
		return nil
	}
	byNode := map[string][]pod{}
	for p := range view.Indexed(v, core.Pods, core.Uses(pvc.Subject)) {
		if node := p.Object.Spec.NodeName; !core.PodFinished(p.Object) && v.Lookup(core.Nodes.Subject("", node)) != nil {
			byNode[node] = append(byNode[node], p)
		}
	}
	return byNode
}

func shared(pv *corev1.PersistentVolume) bool {
	return slices.Contains(pv.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(pv.Spec.AccessModes, corev1.ReadOnlyMany)
}

func attach(pv volume, name string, user pod) loop.Change {
	node := user.Object.Spec.NodeName
	a := &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: storagev1.VolumeAttachmentSpec{
		Attacher: pv.Object.Spec.CSI.Driver, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new(pv.Object.Name)},
	}}
	return loop.Create(storage.VolumeAttachments, a).As(event.AttachRequested).CausedBy(max(user.Marks.Spec, pv.Marks.Spec)).
		Because("pod %s/%s needs volume %s on %s", user.Subject.Namespace, user.Subject.Name, pv.Object.Name, node)
}

// detach deletes an attachment that no pod needs, unless its node may still have the volume mounted.
func detach(v *view.View, d *loop.Decision, a attachment) {
	guard := loop.Guard{Subject: core.Nodes.Subject("", a.Object.Spec.NodeName)}
	var cause event.Seq
	var why string
	switch node, exists := view.Get(v, core.Nodes, "", guard.Subject.Name); {
	case !exists:
		cause, why = v.LastDeletion(guard.Subject, a.Marks.Created), "is gone"
	case !storage.InUse(node.Object, a.Object):
		guard.Version, cause, why = node.Version, node.Version, "does not have it mounted"
	case switchedOff(node.Object):
		guard.Version, cause, why = node.Version, node.Marks.Spec, "is out of service"
	default:
		return
	}
	d.Guards = append(d.Guards, guard)
	d.Add(loop.Delete(a.Kind, a.Object).As(event.DetachRequested).CausedBy(max(cause, a.Marks.Created)).
		Because("no pod needs volume %s on %s, which %s", storage.AttachedVolume(a.Object).Name, guard.Subject.Name, why))
}

// switchedOff reports whether someone has vouched that a node which does not answer runs nothing.
func switchedOff(node *corev1.Node) bool {
	return !core.NodeReady(node) && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

// warn leaves out the pods that have been told, or they could crowd the rest out of the decision.
func warn(pods []pod, cause event.Seq, format string, args ...any) (notes []loop.Change) {
	notice := event.Notice{Warning: true, Reason: "FailedAttachVolume", Message: fmt.Sprintf(format, args...)}
	for _, p := range pods {
		if last, _ := p.LastNote(notice.Reason); last.Reason != notice.Message {
			notes = append(notes, loop.Note(p.Kind, p.Object, notice).CausedBy(max(cause, p.Marks.Spec)))
		}
	}
	return notes
}
