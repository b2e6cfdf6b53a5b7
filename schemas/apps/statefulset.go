package apps

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/podspec"
	"wake/schemas/table"
)

// StatefulSets is the StatefulSet kind.
var StatefulSets = kind.Define[appsv1.StatefulSetList](kind.Definition[*appsv1.StatefulSet]{
	Names: kind.Names{
		GVK: appsv1.SchemeGroupVersion.WithKind("StatefulSet"), Plural: "statefulsets", Namespaced: true,
		ShortNames: []string{"sts"}, Categories: []string{"all"},
	},
	Rules: kind.Rules[*appsv1.StatefulSet]{
		Default:        defaultStatefulSet,
		PrepareCreate:  func(s *appsv1.StatefulSet) { s.Generation, s.Status = 1, appsv1.StatefulSetStatus{} },
		PrepareUpdate:  prepareStatefulSetUpdate,
		PrepareStatus:  func(s, old *appsv1.StatefulSet) { s.Spec = old.Spec },
		Validate:       validateStatefulSet,
		ValidateUpdate: validateStatefulSetUpdate,
		ValidateStatus: validateStatefulSetStatus,
		Warn:           warnStatefulSet,
		Cells:          statefulSetCells,
		EventType:      statefulSetEventType,
		Facets: func(s *appsv1.StatefulSet) kind.Facets {
			return kind.Facets{
				Spec: &s.Spec, Template: &s.Spec.Template, Scale: OrdinalsOf(s),
				Ready: [2]int32{s.Status.ReadyReplicas, s.Status.AvailableReplicas},
			}
		},
	},
	Columns: append([]table.Column{
		table.Name, table.Text("Ready", "How many of the wanted pods are ready."), table.Age,
	}, table.TemplateColumns[:2]...),
})

func defaultStatefulSet(s *appsv1.StatefulSet) {
	spec := &s.Spec
	spec.Replicas = cmp.Or(spec.Replicas, ptr.To[int32](1))
	spec.RevisionHistoryLimit = cmp.Or(spec.RevisionHistoryLimit, ptr.To[int32](10))
	spec.PodManagementPolicy = cmp.Or(spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)

	strategy := &spec.UpdateStrategy
	if strategy.Type == "" { // a type that is spelled out gets no parameters, as in Kubernetes
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		strategy.RollingUpdate = cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if rolling := strategy.RollingUpdate; rolling != nil && strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType {
		rolling.Partition = cmp.Or(rolling.Partition, new(int32))
	}

	retention := cmp.Or(spec.PersistentVolumeClaimRetentionPolicy, &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	retention.WhenDeleted = cmp.Or(retention.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	retention.WhenScaled = cmp.Or(retention.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	spec.PersistentVolumeClaimRetentionPolicy = retention

	for i := range spec.VolumeClaimTemplates {
		claim := &spec.VolumeClaimTemplates[i]
		claim.SetGroupVersionKind(core.PersistentVolumeClaims.GVK)
		core.PersistentVolumeClaims.Default(claim)
	}
	podspec.Default(&spec.Template.Spec)
}

func prepareStatefulSetUpdate(s, old *appsv1.StatefulSet) {
	s.Status = old.Status
	if !equality.Semantic.DeepEqual(&s.Spec, &old.Spec) {
		s.Generation = old.Generation + 1
	}
}

func warnStatefulSet(s *appsv1.StatefulSet) []string {
	f := check.Object().Child("spec")
	rolling := s.Spec.UpdateStrategy.RollingUpdate
	f.Child("updateStrategy", "rollingUpdate", "maxUnavailable").
		Ignored(rolling != nil && rolling.MaxUnavailable != nil, "pods are replaced one at a time")
	if ptr.Deref(s.Spec.RevisionHistoryLimit, 0) < 0 {
		f.Child("revisionHistoryLimit").Warn("is negative, so every revision is kept")
	}
	for i := range s.Spec.VolumeClaimTemplates {
		podspec.WarnClaim(f.Child("volumeClaimTemplates").Index(i).Child("spec"), &s.Spec.VolumeClaimTemplates[i].Spec)
	}
	return append(f.Warnings(), warnTemplate(&s.Spec.Template)...)
}

func statefulSetEventType(s, old *appsv1.StatefulSet) string {
	switch {
	case !equality.Semantic.DeepEqual(&s.Spec.Template, &old.Spec.Template):
		return event.StatefulSetRevised
	case OrdinalsOf(s) != OrdinalsOf(old):
		return event.StatefulSetScaled
	default:
		return ""
	}
}

func statefulSetCells(s *appsv1.StatefulSet, now time.Time) []any {
	return append([]any{
		s.Name, fmt.Sprintf("%d/%d", s.Status.ReadyReplicas, ptr.Deref(s.Spec.Replicas, 0)), table.AgeOf(s, now),
	}, table.TemplateCells(&s.Spec.Template, s.Spec.Selector)[:2]...)
}

// Ordinals are the numbers of the pods that a StatefulSet wants: from Start up to, but without, End.
type Ordinals struct{ Start, End int }

// OrdinalsOf gives them.
func OrdinalsOf(s *appsv1.StatefulSet) Ordinals {
	start := int(ptr.Deref(s.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	return Ordinals{start, start + int(ptr.Deref(s.Spec.Replicas, 0))}
}

// Has reports whether the pod with that number is wanted.
func (o Ordinals) Has(ordinal int) bool { return o.Start <= ordinal && ordinal < o.End }

// Partition is how many of a StatefulSet's first pods a rolling update leaves as they are.
func Partition(s *appsv1.StatefulSet) int {
	if rolling := s.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		return int(ptr.Deref(rolling.Partition, 0))
	}
	return 0
}

// PodName is that of a StatefulSet's pod.
func PodName(s *appsv1.StatefulSet, ordinal int) string { return s.Name + "-" + strconv.Itoa(ordinal) }

// Ordinal is the inverse of PodName. It reports false for any other name.
func Ordinal(s *appsv1.StatefulSet, pod string) (int, bool) {
	ordinal, err := strconv.ParseUint(strings.TrimPrefix(pod, s.Name+"-"), 10, 32)
	return int(ordinal), err == nil && PodName(s, int(ordinal)) == pod
}

// ClaimName is that of the claim which a template makes for a pod.
func ClaimName(template *corev1.PersistentVolumeClaim, pod string) string {
	return template.Name + "-" + pod
}

// VolumesOf gives a StatefulSet's pod a volume for each claim template, and then those of its own that have other names.
func VolumesOf(s *appsv1.StatefulSet, pod string, own []corev1.Volume) (volumes []corev1.Volume) {
	add := func(volume corev1.Volume, among []corev1.Volume) {
		if !slices.ContainsFunc(among, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
			volumes = append(volumes, volume)
		}
	}
	for i := range s.Spec.VolumeClaimTemplates {
		template := &s.Spec.VolumeClaimTemplates[i]
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: ClaimName(template, pod)}
		add(corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}}, volumes)
	}
	claimed := volumes
	for _, volume := range own {
		add(volume, claimed)
	}
	return volumes
}
