package core

import (
	corev1 "k8s.io/api/core/v1"

	"wake/schemas/kind"
)

// Events is the Event kind.
var Events = kind.Define[corev1.EventList](kind.Definition[*corev1.Event]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Event"), Plural: "events", Namespaced: true,
		ShortNames: []string{"ev"},
	},
	Traits: kind.Traits{Unviewed: true, CreateOnUpdate: true},
})
