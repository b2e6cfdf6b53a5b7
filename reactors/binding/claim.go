// Package binding pairs PersistentVolumeClaims with PersistentVolumes, and keeps either from going while it is in use.
//
// One decision writes both sides of a pair, so no volume is ever half bound by Wake. Two claims that choose the same
// volume both write it, and the log lets only one through.
package binding

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

type (
	claim  = view.Entry[*corev1.PersistentVolumeClaim]
	volume = view.Entry[*corev1.PersistentVolume]
)

// Claims makes the reactor that finds each claim a volume. Its keys are claims.
func Claims() loop.Reactor {
	return loop.Reactor{Name: "claim", Version: 1, Keys: claimKeys, Decide: decideClaim}
}

func claimKeys(v *view.View, c view.Change) (keys []loop.Key) {
	switch c.Kind {
	case core.PersistentVolumeClaims.Kind:
		return []loop.Key{c.Subject}
	case core.Pods.Kind:
		if c.New == nil {
			return core.PodClaims(c.Old.Object.(*corev1.Pod))
		}
	case core.PersistentVolumes.Kind:
		terms := []string{core.Names(c.Subject)}
		if pv := c.Latest().Object.(*corev1.PersistentVolume); pv.Spec.ClaimRef != nil {
			keys = append(keys, core.ClaimOf(pv))
		} else {
			terms = append(terms, core.Unmatched(core.VolumeClass(pv)))
		}
		for _, term := range terms {
			for pvc := range view.Indexed(v, core.PersistentVolumeClaims, term) {
				keys = append(keys, pvc.Subject)
			}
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
		d.Add(loop.Note(pvc.Kind, pvc.Object, event.Notice{Reason: "FailedBinding", Message: obstacle}).CausedBy(pvc.Marks.Spec))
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

// search prefers a volume that is kept for the claim. Of the others it takes the one that leaves the most to later claims:
// that with the fewest access modes, and then the smallest.
func search(v *view.View, pvc claim) (_ volume, obstacle string) {
	if pvc.Marks.Deleting != 0 || metav1.HasAnnotation(pvc.Object.ObjectMeta, core.BindCompleted) {
		return volume{}, "it names no volume, and may take none"
	}
	for _, term := range []string{core.Names(pvc.Subject), core.Unmatched(core.ClaimClass(pvc.Object))} {
		fitting := slices.DeleteFunc(slices.Collect(view.Indexed(v, core.PersistentVolumes, term)),
			func(pv volume) bool { return core.Misfit(pv.Object, pvc.Object) != "" })
		if len(fitting) > 0 {
			return slices.MinFunc(fitting, func(a, b volume) int {
				x, y := &a.Object.Spec, &b.Object.Spec
				return cmp.Or(len(x.AccessModes)-len(y.AccessModes), x.Capacity.Storage().Cmp(*y.Capacity.Storage()))
			}), ""
		}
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
