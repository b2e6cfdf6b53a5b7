package statefulset

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/apps"
	"wake/schemas/core"
)

// The retention policy deletes no claim itself. It gives the claim an owner, and the garbage collector does the rest.
const deleted = appsv1.DeletePersistentVolumeClaimRetentionPolicyType

// templates are the set's claim templates, one of each name.
func (s *set) templates() (templates []*corev1.PersistentVolumeClaim) {
	seen := sets.New[string]()
	for i := range s.Object.Spec.VolumeClaimTemplates {
		if template := &s.Object.Spec.VolumeClaimTemplates[i]; !seen.Has(template.Name) {
			templates, seen = append(templates, template), seen.Insert(template.Name)
		}
	}
	return templates
}

// provide makes the claims that a pod lacks. It reports false if one of an earlier pod has to go first.
func (s *set) provide(pod string, blame func(loop.Change) loop.Change) bool {
	usable := true
	for _, template := range s.templates() {
		name := apps.ClaimName(template, pod)
		if claim, exists := view.Get(s.in.View, core.PersistentVolumeClaims, s.Object.Namespace, name); exists {
			doomed := slices.ContainsFunc(claim.Object.OwnerReferences, func(ref metav1.OwnerReference) bool { return names(ref, "Pod", pod) })
			usable = usable && claim.Marks.Deleting == 0 && !doomed
			continue
		}
		claim := &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: s.Object.Namespace, Name: name, Labels: labels.Merge(template.Labels, s.Object.Spec.Selector.MatchLabels),
				Annotations: template.Annotations, Finalizers: template.Finalizers, OwnerReferences: s.keeper(),
			},
			Spec: template.Spec,
		}
		s.work.Add(blame(loop.Create(core.PersistentVolumeClaims, claim)).Because("it is the volume %s of pod %s", template.Name, pod).
			Noticing(s.owner.Notice("SuccessfulCreate", fmt.Sprintf("Created claim %s for pod %s", name, pod))))
	}
	return usable
}

// keeper is the owner of the claims of a pod that is wanted, if they are to have one.
func (s *set) keeper() []metav1.OwnerReference {
	if s.Object.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted == deleted {
		return []metav1.OwnerReference{*metav1.NewControllerRef(s.Object, s.Kind.GVK)}
	}
	return nil
}

// mendClaims gives a pod's claims the owner that the retention policy calls for, unless another controller has them.
func (s *set) mendClaims(m member) {
	owner, reason := s.keeper(), "follows the retention policy of StatefulSet "+s.Object.Name
	if !s.wanted.Has(m.ordinal) && s.Object.Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled == deleted {
		owner, reason = []metav1.OwnerReference{*metav1.NewControllerRef(m.Object, core.Pods.GVK)}, "is to go with its pod, which is scaled away"
	}
	ours := func(ref metav1.OwnerReference) bool {
		return names(ref, s.Kind.GVK.Kind, s.Object.Name) || names(ref, "Pod", m.Subject.Name)
	}
	for _, template := range s.templates() {
		claim, exists := view.Get(s.in.View, core.PersistentVolumeClaims, s.Object.Namespace, apps.ClaimName(template, m.Subject.Name))
		if !exists || claim.Marks.Deleting != 0 {
			continue
		}
		owners := slices.DeleteFunc(slices.Clone(claim.Object.OwnerReferences), ours)
		if controller := metav1.GetControllerOfNoCopy(claim.Object); controller == nil || ours(*controller) {
			owners = append(owners, owner...)
		}
		if !equality.Semantic.DeepEqual(owners, claim.Object.OwnerReferences) {
			next := claim.Object.DeepCopy()
			next.OwnerReferences = owners
			s.work.Add(loop.UpdateMetadata(claim.Kind, next).CausedBy(max(s.Marks.Spec, m.Marks.Owners, claim.Marks.Owners)).Because("%s", reason))
		}
	}
}

func names(ref metav1.OwnerReference, kind, name string) bool {
	return ref.Kind == kind && ref.Name == name
}
