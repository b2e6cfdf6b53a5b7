package core

import (
	corev1 "k8s.io/api/core/v1"

	"wake/schemas/kind"
)

// Namespaces is the Namespace kind.
var Namespaces = kind.Define[corev1.NamespaceList](kind.Definition[*corev1.Namespace]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Namespace"), Plural: "namespaces",
		ShortNames: []string{"ns"},
	},
})
