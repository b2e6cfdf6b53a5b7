package core

import (
	corev1 "k8s.io/api/core/v1"

	"wake/schemas/kind"
)

// Services is the Service kind.
var Services = kind.Define[corev1.ServiceList](kind.Definition[*corev1.Service]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Service"), Plural: "services", Namespaced: true,
		ShortNames: []string{"svc"}, Categories: []string{"all"},
	},
	Rules: kind.Rules[*corev1.Service]{
		Facets: func(svc *corev1.Service) kind.Facets { return kind.Facets{Spec: &svc.Spec} },
	},
})
