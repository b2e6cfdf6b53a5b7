package apps

import (
	"cmp"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"

	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/podspec"
	"wake/schemas/table"
)

// ReplicaSets is the ReplicaSet kind.
var ReplicaSets = kind.Define[appsv1.ReplicaSetList](kind.Definition[*appsv1.ReplicaSet]{
	Names: kind.Names{
		GVK: appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), Plural: "replicasets", Namespaced: true,
		ShortNames: []string{"rs"}, Categories: []string{"all"},
	},
	Rules: kind.Rules[*appsv1.ReplicaSet]{
		Default:        defaultReplicaSet,
		PrepareCreate:  func(rs *appsv1.ReplicaSet) { rs.Generation, rs.Status = 1, appsv1.ReplicaSetStatus{} },
		PrepareUpdate:  prepareReplicaSetUpdate,
		PrepareStatus:  func(rs, old *appsv1.ReplicaSet) { rs.Spec = old.Spec },
		Validate:       validateReplicaSet,
		ValidateUpdate: validateReplicaSetUpdate,
		ValidateStatus: validateReplicaSetStatus,
		Warn:           func(rs *appsv1.ReplicaSet) []string { return warnTemplate(&rs.Spec.Template) },
		Fields: func(rs *appsv1.ReplicaSet) fields.Set {
			return fields.Set{"status.replicas": strconv.Itoa(int(rs.Status.Replicas))}
		},
		Cells:     replicaSetCells,
		EventType: replicaSetEventType,
		Facets: func(rs *appsv1.ReplicaSet) kind.Facets {
			return kind.Facets{
				Spec: &rs.Spec, Template: &rs.Spec.Template, Scale: rs.Spec.Replicas,
				Ready: [2]int32{rs.Status.ReadyReplicas, rs.Status.AvailableReplicas},
			}
		},
	},
	Columns: append([]table.Column{
		table.Name,
		table.Number("Desired", "How many pods are wanted."),
		table.Number("Current", "How many pods there are."),
		table.Number("Ready", "How many pods are ready."),
		table.Age,
	}, table.TemplateColumns...),
})

func defaultReplicaSet(rs *appsv1.ReplicaSet) {
	rs.Spec.Replicas = cmp.Or(rs.Spec.Replicas, ptr.To[int32](1))
	podspec.Default(&rs.Spec.Template.Spec)
}

func prepareReplicaSetUpdate(rs, old *appsv1.ReplicaSet) {
	rs.Status = old.Status
	if !equality.Semantic.DeepEqual(&rs.Spec, &old.Spec) {
		rs.Generation = old.Generation + 1
	}
}

func replicaSetEventType(rs, old *appsv1.ReplicaSet) string {
	if !ptr.Equal(rs.Spec.Replicas, old.Spec.Replicas) {
		return event.ReplicaSetScaled
	}
	return core.OwnershipEventType(rs, old)
}

func replicaSetCells(rs *appsv1.ReplicaSet, now time.Time) []any {
	return append([]any{
		rs.Name, int64(ptr.Deref(rs.Spec.Replicas, 0)), int64(rs.Status.Replicas), int64(rs.Status.ReadyReplicas),
		table.AgeOf(rs, now),
	}, table.TemplateCells(&rs.Spec.Template, rs.Spec.Selector)...)
}
