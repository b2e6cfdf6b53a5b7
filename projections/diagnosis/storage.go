package diagnosis

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/report"
)

type claim = view.Entry[*corev1.PersistentVolumeClaim]

// claimsOf examines the claims that keep a pod from a node, and reports whether there are any.
func (w *walk) claimsOf(p pod) (found bool) {
	for _, subject := range core.PodClaims(p.Object) {
		pvc, exists := view.Get(w.View, core.PersistentVolumeClaims, subject.Namespace, subject.Name)
		switch {
		case !w.readable(subject): // the scheduler's message is all that the asker is to learn
		case !exists:
			f := stuck(p, report.StagePending)
			f.Source, f.Cause = subject, fmt.Sprintf("persistentvolumeclaim %q not found", subject.Name)
			f.Next = "create it in the pod's namespace, or correct claimName; the pod then starts by itself"
			w.add(f)
			found = true
		case w.awaitsPod(pvc): // the scheduler's message says why that has no node
		case pvc.Object.Status.Phase != corev1.ClaimBound || pvc.Marks.Deleting != 0:
			w.visit(untyped(pvc))
			found = true
		}
	}
	return found
}

func (w *walk) claim(pvc claim) {
	f, named := stuck(pvc, report.StageUnbound), pvc.Object.Spec.VolumeName
	switch {
	case pvc.Marks.Deleting != 0:
		w.usersOf(pvc)
		return
	case pvc.Object.Status.Phase == corev1.ClaimBound:
		return
	case pvc.Object.Status.Phase == corev1.ClaimLost:
		f.Stage, f.Evidence = report.StageLost, pvc.Marks.Ready
		f.Cause = fmt.Sprintf("its volume %s is gone, or is another claim's", named)
		f.Next = "create a PersistentVolume of that name again, as with `wake restore pv/" + named + "`, or delete the claim"
	case named != "":
		f.Cause, f.Next = "it asks for a volume that it cannot have", "create or free that PersistentVolume, or make the claim anew with another volumeName"
		if subject := core.PersistentVolumes.Subject("", named); w.admits(subject) {
			misfit := "does not exist"
			if pv := w.View.Lookup(subject); pv != nil {
				misfit = core.Misfit(pv.Object.(*corev1.PersistentVolume), pvc.Object)
			}
			f.Cause += ": " + named + " " + misfit
		}
	case w.provisioning(pvc, &f), w.unknownClass(pvc, &f):
	default:
		f.Cause = "no PersistentVolume fits it" + examples(w.misfits(pvc))
		f.Next = fmt.Sprintf("create one with storageClassName %q, at least %s and the access modes %v; nothing provisions that class",
			core.ClaimClass(pvc.Object), pvc.Object.Spec.Resources.Requests.Storage(), pvc.Object.Spec.AccessModes)
	}
	if !w.refusal(untyped(pvc), pvc.Version) {
		w.add(f)
	}
}

// misfits says what is wrong with each volume, the nearest misses first: those of the claim's class, and then those that are not in use.
func (w *walk) misfits(pvc claim) (all []string) {
	var ranks [4][]string
	for pv := range view.List(w.View, core.PersistentVolumes, "") {
		misfit, rank := core.Misfit(pv.Object, pvc.Object), 0
		if core.VolumeClass(pv.Object) != core.ClaimClass(pvc.Object) {
			rank++
		}
		if pv.Object.Status.Phase == corev1.VolumeBound {
			rank += 2
		}
		if misfit != "" && w.admits(pv.Subject) {
			ranks[rank] = append(ranks[rank], pv.Subject.Name+" "+misfit)
		}
	}
	for _, rank := range ranks {
		all = append(all, rank...)
	}
	return all
}

// examples continues a sentence with the first few of a list, if it has any.
func examples(all []string) string {
	const shown = 3
	if len(all) > shown {
		all = append(all[:shown:shown], fmt.Sprintf("and %d more", len(all)-shown))
	}
	return strings.TrimSuffix(": "+strings.Join(all, "; "), ": ")
}

// usersOf reports the pods that keep a deleted claim from going.
func (w *walk) usersOf(pvc claim) {
	for p := range view.Indexed(w.View, core.Pods, core.Uses(pvc.Subject)) {
		if p.Marks.Deleting != 0 || !w.readable(p.Subject) {
			w.visit(untyped(p))
		} else {
			w.add(protected(untyped(pvc), p.Facts))
		}
	}
}

func (w *walk) volume(pv view.Entry[*corev1.PersistentVolume]) {
	if w.reclaiming(pv) || pv.Object.Spec.ClaimRef == nil {
		return
	}
	switch phase, pvc := pv.Object.Status.Phase, w.View.Lookup(core.ClaimOf(pv.Object)); {
	case pv.Marks.Deleting == 0 && phase == corev1.VolumeReleased:
		f := stuck(pv, report.StageReleased)
		f.Severity, f.Evidence = report.SeverityWarning, pv.Marks.Ready
		f.Cause = "its claim is gone, and it is given to no other while it holds that claim's data"
		f.Next = "remove spec.claimRef to free it, or only spec.claimRef.uid to keep it for a claim of that name, with " + kubectl("edit", pv.Facts)
		w.add(f)
	case pv.Marks.Deleting == 0 || phase != corev1.VolumeBound || pvc == nil:
	case pvc.Marks.Deleting != 0 || !w.readable(pvc.Subject):
		w.visit(pvc)
	default:
		w.add(protected(untyped(pv), pvc.Facts))
	}
}

func protected(entry *view.Any, user *view.Facts) report.Finding {
	f := stuck(*entry, report.StageFinalizer)
	f.Evidence, f.Since = entry.Marks.Deleting, deletionAsked(entry.Object)
	f.Cause, f.Next = "it is being deleted, but "+name(user)+" still uses it", "if it is to go, "+kubectl("delete", user)
	return f
}
