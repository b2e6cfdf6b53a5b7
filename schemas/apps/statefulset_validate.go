package apps

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/podspec"
)

func validateStatefulSet(s *appsv1.StatefulSet) field.ErrorList {
	f := inspectStatefulSet(s)
	f.Child("serviceName").May(s.Spec.ServiceName, validation.IsDNS1123Label)
	for i := range s.Spec.VolumeClaimTemplates {
		podspec.CheckClaim(f.Child("volumeClaimTemplates").Index(i).Child("spec"), &s.Spec.VolumeClaimTemplates[i].Spec)
		f.Child("template", "spec", "volumes").Index(i).Child("persistentVolumeClaim", "claimName").Need(s.Spec.VolumeClaimTemplates[i].Name)
	}
	return f.Faults()
}

// inspectStatefulSet checks what an update is checked for too, and gives the spec's place.
func inspectStatefulSet(s *appsv1.StatefulSet) check.Field {
	f, spec := check.Namespaced(&s.ObjectMeta, apivalidation.NameIsDNSLabel).Child("spec"), &s.Spec
	check.NotNegative(f.Child("replicas"), ptr.Deref(spec.Replicas, 0))
	check.NotNegative(f.Child("minReadySeconds"), spec.MinReadySeconds)
	if spec.Ordinals != nil {
		check.NotNegative(f.Child("ordinals", "start"), spec.Ordinals.Start)
	}
	if policy := spec.PodManagementPolicy; policy != appsv1.OrderedReadyPodManagement && policy != appsv1.ParallelPodManagement {
		f.Child("podManagementPolicy").Invalid(policy, "must be OrderedReady or Parallel")
	}
	if retention := spec.PersistentVolumeClaimRetentionPolicy; retention != nil {
		const retain, remove = appsv1.RetainPersistentVolumeClaimRetentionPolicyType, appsv1.DeletePersistentVolumeClaimRetentionPolicyType
		check.OneOf(f.Child("persistentVolumeClaimRetentionPolicy", "whenDeleted"), retention.WhenDeleted, retain, remove)
		check.OneOf(f.Child("persistentVolumeClaimRetentionPolicy", "whenScaled"), retention.WhenScaled, retain, remove)
	}
	checkStatefulStrategy(f.Child("updateStrategy"), spec.UpdateStrategy)

	// The template is checked as its pods will be: with their claims, and with names that the set gives them.
	template := spec.Template
	template.Spec.Hostname, template.Spec.Subdomain = "", ""
	template.Spec.Volumes = VolumesOf(s, PodName(s, 0), template.Spec.Volumes)
	checkReplicated(f, spec.Selector, &template)
	return f
}

func checkStatefulStrategy(f check.Field, s appsv1.StatefulSetUpdateStrategy) {
	switch {
	case s.Type != appsv1.RollingUpdateStatefulSetStrategyType && s.Type != appsv1.OnDeleteStatefulSetStrategyType:
		f.Invalid(s, "its type must be RollingUpdate or OnDelete")
	case s.RollingUpdate == nil:
	case s.Type == appsv1.OnDeleteStatefulSetStrategyType:
		f.Child("rollingUpdate").Invalid(s.RollingUpdate, "may be set only when the type is RollingUpdate")
	default:
		check.NotNegative(f.Child("rollingUpdate", "partition"), ptr.Deref(s.RollingUpdate.Partition, 0))
	}
}

func validateStatefulSetUpdate(s, old *appsv1.StatefulSet) field.ErrorList {
	root := check.Update(&s.ObjectMeta, &old.ObjectMeta, inspectStatefulSet(s).Faults()...)
	fixed := func(spec *appsv1.StatefulSetSpec) []any {
		return []any{spec.Selector, spec.ServiceName, spec.PodManagementPolicy, spec.VolumeClaimTemplates}
	}
	// Operators match on the opening words, to learn that they have to make the set anew.
	root.Child("spec").ForbiddenIf(!equality.Semantic.DeepEqual(fixed(&s.Spec), fixed(&old.Spec)),
		"updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', "+
			"'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
	return root.Faults()
}

func validateStatefulSetStatus(set, old *appsv1.StatefulSet) field.ErrorList {
	f, s := check.Update(&set.ObjectMeta, &old.ObjectMeta).Child("status"), &set.Status
	check.NotNegative(f.Child("observedGeneration"), s.ObservedGeneration)
	checkCounts(f, s.Replicas, s.ReadyReplicas, s.AvailableReplicas)
	checkShare(f.Child("currentReplicas"), s.CurrentReplicas, s.Replicas, "replicas")
	checkShare(f.Child("updatedReplicas"), s.UpdatedReplicas, s.Replicas, "replicas")
	checkCollisions(f, s.CollisionCount, old.Status.CollisionCount)
	return f.Faults()
}
