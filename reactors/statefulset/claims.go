package statefulset

import (
	"fmt"
	"slices"
	"strings"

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
	"wake/schemas/event"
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
				Annotations: template.Annotations, Finalizers: template.Finalizers,
			},
			Spec: template.Spec,
		}
		claim.OwnerReferences = s.owners(template, pod, s.keeper())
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

// mendClaims gives a pod's claims the owner that the retention policy calls for.
func (s *set) mendClaims(m member) {
	owner, reason := s.keeper(), s.policyReason()
	if !s.wanted.Has(m.ordinal) && s.Object.Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled == deleted {
		owner, reason = []metav1.OwnerReference{*metav1.NewControllerRef(m.Object, core.Pods.GVK)}, "is to go with its pod, which is scaled away"
	}
	for _, template := range s.templates() {
		if claim, exists := view.Get(s.in.View, core.PersistentVolumeClaims, s.Object.Namespace, apps.ClaimName(template, m.Subject.Name)); exists {
			s.handOver(claim, s.owners(claim.Object, m.Subject.Name, owner), m.Marks.Owners, reason)
		}
	}
}

// spareClaims lets go of the claims that have no pod, once the policy is to retain them. Otherwise a set that was
// scaled down before the policy changed would take them with it.
func (s *set) spareClaims() {
	if s.keeper() != nil {
		return
	}
	for claim := range view.Owned(s.in.View, core.PersistentVolumeClaims, s.Object.UID) {
		for _, template := range s.templates() {
			pod, prefixed := strings.CutPrefix(claim.Subject.Name, apps.ClaimName(template, ""))
			ordinal, numbered := apps.Ordinal(s.Object, pod)
			if _, exists := s.member(ordinal); prefixed && numbered && !exists && claim.Subject.Namespace == s.Subject.Namespace {
				s.handOver(claim, s.owners(claim.Object, pod, nil), 0, s.policyReason())
			}
		}
	}
}

func (s *set) policyReason() string {
	return "follows the retention policy of StatefulSet " + s.Object.Name
}

// owners are those of a pod's claim, with owner in place of the set and the pod, unless another controller has it.
func (s *set) owners(claim *corev1.PersistentVolumeClaim, pod string, owner []metav1.OwnerReference) []metav1.OwnerReference {
	ours := func(ref metav1.OwnerReference) bool {
		return names(ref, s.Kind.GVK.Kind, s.Object.Name) || names(ref, "Pod", pod)
	}
	others := slices.DeleteFunc(slices.Clone(claim.OwnerReferences), ours)
	if controller := metav1.GetControllerOfNoCopy(claim); controller != nil && !ours(*controller) {
		return others
	}
	return append(others, owner...)
}

// handOver writes a claim's owners, if they differ. adopted is when its pod became the set's, or 0.
func (s *set) handOver(claim view.Entry[*corev1.PersistentVolumeClaim], owners []metav1.OwnerReference, adopted event.Seq, reason string) {
	if claim.Marks.Deleting != 0 || equality.Semantic.DeepEqual(owners, claim.Object.OwnerReferences) {
		return
	}
	next := claim.Object.DeepCopy()
	next.OwnerReferences = owners
	s.work.Add(loop.UpdateMetadata(claim.Kind, next).CausedBy(max(s.Marks.Spec, adopted, claim.Marks.Owners)).Because("%s", reason))
}

func names(ref metav1.OwnerReference, kind, name string) bool {
	return ref.Kind == kind && ref.Name == name
}
