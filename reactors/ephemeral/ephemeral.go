// Package ephemeral makes the claims of pods' ephemeral volumes. Each is owned by its pod, and so goes with it.
package ephemeral

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
)

// New makes the reactor. Its keys are pods.
func New() loop.Reactor {
	return loop.Reactor{Name: "ephemeral-volume", Version: 1, Keys: keys, Decide: decide}
}

func keys(v *view.View, c view.Change) (pods []loop.Key) {
	switch {
	case c.Kind == core.Pods.Kind && c.New != nil && (c.Old == nil || c.Old.Marks.Created != c.New.Marks.Created):
		if slices.ContainsFunc(c.New.Object.(*corev1.Pod).Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }) {
			return []loop.Key{c.Subject}
		}
	case c.Kind == core.PersistentVolumeClaims.Kind && c.New == nil:
		// The claim may have been an earlier pod's, or anyone's, so its name is all that says whose way it was in.
		for i, letter := range c.Subject.Name {
			if pod := core.Pods.Subject(c.Subject.Namespace, c.Subject.Name[:i]); letter == '-' && v.Lookup(pod) != nil {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

func decide(in loop.Input) (d loop.Decision) {
	entry, ok := view.Get(in.View, core.Pods, in.Key.Namespace, in.Key.Name)
	if !ok || entry.Marks.Deleting != 0 || core.PodFinished(entry.Object) {
		return d
	}
	pod := entry.Object
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral == nil || volume.Ephemeral.VolumeClaimTemplate == nil || len(d.Changes) == loop.MaxChanges {
			continue
		}
		template, claim := volume.Ephemeral.VolumeClaimTemplate, core.PersistentVolumeClaims.Subject(pod.Namespace, core.ClaimName(pod, &volume))
		if in.View.Lookup(claim) != nil {
			continue
		}
		pvc := &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: claim.Namespace, Name: claim.Name, Labels: template.Labels, Annotations: template.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, core.Pods.GVK)},
		}}
		cause := max(entry.Marks.Created, in.View.LastDeletion(claim, entry.Marks.Created))
		d.Add(loop.Create(core.PersistentVolumeClaims, pvc).CausedBy(cause).Because("it is the volume %s of pod %s", volume.Name, pod.Name))
	}
	return d
}
