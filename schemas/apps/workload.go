// Package apps defines the kinds of the apps API group: the workloads that make pods from a template.
package apps

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/check"
	"wake/schemas/podspec"
)

// TemplateOf gives a workload's pod template, or nil for any other object.
func TemplateOf(obj metav1.Object) *corev1.PodTemplateSpec {
	switch workload := obj.(type) {
	case *appsv1.Deployment:
		return &workload.Spec.Template
	case *appsv1.ReplicaSet:
		return &workload.Spec.Template
	case *appsv1.StatefulSet:
		return &workload.Spec.Template
	case *appsv1.DaemonSet:
		return &workload.Spec.Template
	}
	return nil
}

func warnTemplate(template *corev1.PodTemplateSpec) []string {
	return podspec.WarnTemplate(check.Object().Child("spec", "template"), template)
}
