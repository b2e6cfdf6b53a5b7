package core

import (
	corev1 "k8s.io/api/core/v1"

	"wake/schemas/kind"
)

// Pods is the Pod kind.
var Pods = kind.Define[corev1.PodList](kind.Definition[*corev1.Pod]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Pod"), Plural: "pods", Namespaced: true,
		ShortNames: []string{"po"}, Categories: []string{"all"},
	},
	Rules: kind.Rules[*corev1.Pod]{
		Node: func(pod *corev1.Pod) string { return pod.Spec.NodeName },
		Facets: func(pod *corev1.Pod) kind.Facets {
			return kind.Facets{Spec: &pod.Spec, Ready: [2]bool{PodReady(pod), PodFinished(pod)}}
		},
		Indexes: podIndexes,
	},
})
