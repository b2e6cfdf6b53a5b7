// Package binding pairs PersistentVolumeClaims with PersistentVolumes, and keeps either from going while it is in use.
// A claim that no volume fits is marked for its class's provisioner, be that Wake's own or a CSI driver's sidecar.
//
// One decision writes both sides of a pair, so no volume is ever half bound by Wake. Two claims that choose the same
// volume both write it, and the log lets only one through.
package binding

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/claims"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/storage"
)

type (
	claim  = view.Entry[*corev1.PersistentVolumeClaim]
	volume = view.Entry[*corev1.PersistentVolume]
)

// Claims makes the reactor that finds each claim a volume. Its keys are claims.
func Claims() loop.Reactor {
	return loop.Reactor{Name: "claim", Version: 2, Keys: claimKeys, Decide: decideClaim}
}

func claimKeys(v *view.View, c view.Change) []loop.Key {
	switch c.Kind {
	case core.PersistentVolumeClaims.Kind:
		return []loop.Key{c.Subject}
	case core.Pods.Kind:
		if c.Old == nil || c.New == nil || c.Old.Marks.Spec != c.New.Marks.Spec || c.New.Marks.Deleting != 0 {
			return core.PodClaims(c.Latest().Object.(*corev1.Pod))
		}
	case storage.StorageClasses.Kind:
		return claimsUnder(v, core.Classless, core.Unmatched(c.Subject.Name))
	case core.PersistentVolumes.Kind:
		pv := c.Latest().Object.(*corev1.PersistentVolume)
		if pv.Spec.ClaimRef != nil {
			return append(claimsUnder(v, core.Names(c.Subject)), core.ClaimOf(pv))
		}
		return claimsUnder(v, core.Names(c.Subject), core.Unmatched(core.VolumeClass(pv)))
	}
	return nil
}

func claimsUnder(v *view.View, terms ...string) (keys []loop.Key) {
	for _, term := range terms {
		for pvc := range view.Indexed(v, core.PersistentVolumeClaims, term) {
			keys = append(keys, pvc.Subject)
		}
	}
	return keys
}

func decideClaim(in loop.Input) (d loop.Decision) {
	pvc, ok := view.Get(in.View, core.PersistentVolumeClaims, in.Key.Namespace, in.Key.Name)
	if !ok {
		return d
	}
	if d.Add(protectClaim(in.View, pvc)...); len(d.Changes) > 0 {
		return d
	}
	switch pv, obstacle := choose(in.View, pvc); {
	case obstacle == "":
		d.Add(bind(in, pv, pvc)...)
	case metav1.HasAnnotation(pvc.Object.ObjectMeta, core.BindCompleted):
		d.Add(lose(in.View, pvc, obstacle)...)
	case pvc.Marks.Deleting == 0:
		d.Add(seek(in.View, pvc, obstacle)...)
	}
	return d
}

// choose finds the volume that a claim has or should have, or else says what is in the way.
func choose(v *view.View, pvc claim) (_ volume, obstacle string) {
	name := pvc.Object.Spec.VolumeName
	if name == "" {
		return search(v, pvc)
	}
	pv, ok := view.Get(v, core.PersistentVolumes, "", name)
	if !ok {
		return pv, fmt.Sprintf("volume %s does not exist", name)
	} else if misfit := core.Misfit(pv.Object, pvc.Object); misfit != "" {
		return pv, fmt.Sprintf("volume %s %s", name, misfit)
	}
	return pv, ""
}

// search prefers a volume that is kept for the claim. A free one of a class that waits for a pod is the scheduler's to
// choose, unless the pod came to its node without it.
func search(v *view.View, pvc claim) (_ volume, obstacle string) {
	if pvc.Marks.Deleting != 0 || metav1.HasAnnotation(pvc.Object.ObjectMeta, core.BindCompleted) {
		return volume{}, "it names no volume, and may take none"
	}
	candidates := claims.Kept(v, pvc.Object)
	if core.TakesClassless(pvc.Object) {
		candidates = append(candidates, claims.Free(v, pvc.Object, "")...)
	}
	if class, ok := claims.ClassOf(v, pvc.Object); !ok || !storage.WaitsForPod(class.Object) {
		candidates = append(candidates, claims.Free(v, pvc.Object, core.ClaimClass(pvc.Object))...)
	} else if node, _ := consumer(v, pvc); node != nil && pvc.Object.Annotations[core.SelectedNode] == "" {
		candidates = append(candidates, slices.DeleteFunc(claims.Free(v, pvc.Object, class.Object.Name),
			func(pv volume) bool { return !core.Reaches(node, pv.Object) })...)
	}
	if len(candidates) > 0 {
		return candidates[0], ""
	}
	return volume{}, fmt.Sprintf("no free PersistentVolume of class %q fits it (see `wake why pvc/%s`)", core.ClaimClass(pvc.Object), pvc.Subject.Name)
}

// lose reports that a claim which had a volume has it no longer.
func lose(v *view.View, pvc claim, obstacle string) []loop.Change {
	if pvc.Object.Status.Phase == corev1.ClaimLost {
		return nil
	}
	had := core.PersistentVolumes.Subject("", pvc.Object.Spec.VolumeName)
	cause := max(pvc.Marks.Spec, v.LastDeletion(had, pvc.Marks.Ready))
	if pv := v.Lookup(had); pv != nil {
		cause = max(cause, pv.Marks.Spec)
	}
	next := pvc.Object.DeepCopy()
	next.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimLost}
	return []loop.Change{loop.UpdateStatus(core.PersistentVolumeClaims, next).As(event.ClaimLost).CausedBy(cause).Because("%s", obstacle).
		Noticing(event.Notice{Warning: true, Reason: event.ClaimLost, Message: obstacle})}
}
