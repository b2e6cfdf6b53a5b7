package apps

import (
	appsv1 "k8s.io/api/apps/v1"

	"wake/schemas/kind"
)

// Deployments is the Deployment kind.
var Deployments = kind.Define[appsv1.DeploymentList](kind.Definition[*appsv1.Deployment]{
	Names: kind.Names{
		GVK: appsv1.SchemeGroupVersion.WithKind("Deployment"), Plural: "deployments", Namespaced: true,
		ShortNames: []string{"deploy"}, Categories: []string{"all"},
	},
	Rules: kind.Rules[*appsv1.Deployment]{
		Facets: func(o *appsv1.Deployment) kind.Facets {
			return kind.Facets{Spec: &o.Spec, Template: &o.Spec.Template, Scale: o.Spec.Replicas, Ready: [2]int32{o.Status.ReadyReplicas, o.Status.AvailableReplicas}}
		},
	},
})
