package apps

import (
	appsv1 "k8s.io/api/apps/v1"

	"wake/schemas/kind"
)

// ReplicaSets is the ReplicaSet kind.
var ReplicaSets = kind.Define[appsv1.ReplicaSetList](kind.Definition[*appsv1.ReplicaSet]{
	Names: kind.Names{
		GVK: appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), Plural: "replicasets", Namespaced: true,
		ShortNames: []string{"rs"}, Categories: []string{"all"},
	},
	Rules: kind.Rules[*appsv1.ReplicaSet]{
		Facets: func(o *appsv1.ReplicaSet) kind.Facets {
			return kind.Facets{Spec: &o.Spec, Template: &o.Spec.Template, Scale: o.Spec.Replicas, Ready: [2]int32{o.Status.ReadyReplicas, o.Status.AvailableReplicas}}
		},
	},
})
