package core

import (
	corev1 "k8s.io/api/core/v1"

	"wake/schemas/kind"
)

// ConfigMaps is the ConfigMap kind.
var ConfigMaps = kind.Define[corev1.ConfigMapList](kind.Definition[*corev1.ConfigMap]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("ConfigMap"), Plural: "configmaps", Namespaced: true,
		ShortNames: []string{"cm"},
	},
	Rules: kind.Rules[*corev1.ConfigMap]{
		Trim: func(cm *corev1.ConfigMap) {
			if cm.Name != RootCAConfigMap {
				cm.Data, cm.BinaryData = nil, nil
			}
		},
	},
})
