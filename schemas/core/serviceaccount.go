package core

import (
	corev1 "k8s.io/api/core/v1"

	"wake/schemas/kind"
)

// ServiceAccounts is the ServiceAccount kind.
var ServiceAccounts = kind.Define[corev1.ServiceAccountList](kind.Definition[*corev1.ServiceAccount]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("ServiceAccount"), Plural: "serviceaccounts", Namespaced: true,
		ShortNames: []string{"sa"},
	},
})
