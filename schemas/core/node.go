package core

import (
	corev1 "k8s.io/api/core/v1"

	"wake/schemas/kind"
)

// Nodes is the Node kind.
var Nodes = kind.Define[corev1.NodeList](kind.Definition[*corev1.Node]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Node"), Plural: "nodes",
		ShortNames: []string{"no"},
	},
	Rules: kind.Rules[*corev1.Node]{
		Node:   func(node *corev1.Node) string { return node.Name },
		Facets: func(node *corev1.Node) kind.Facets { return kind.Facets{Spec: &node.Spec, Ready: NodeReady(node)} },
	},
})
