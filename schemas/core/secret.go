package core

import (
	corev1 "k8s.io/api/core/v1"

	"wake/schemas/kind"
)

// Secrets is the Secret kind.
var Secrets = kind.Define[corev1.SecretList](kind.Definition[*corev1.Secret]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Secret"), Plural: "secrets", Namespaced: true,
	},
	Traits: kind.Traits{Sealed: true},
})
