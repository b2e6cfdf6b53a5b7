// Package apps defines the kinds of the apps API group: the workloads that make pods from a template.
package apps

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/check"
	"wake/schemas/podspec"
	"wake/schemas/table"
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

// templateColumns end every workload's table.
var templateColumns = []table.Column{
	table.Wide(table.Text("Containers", "The names of the template's containers.")),
	table.Wide(table.Text("Images", "The images of the template's containers.")),
	table.Wide(table.Text("Selector", "The labels of the pods that it owns.")),
}

func templateCells(template *corev1.PodTemplateSpec, selector *metav1.LabelSelector) []any {
	var names, images []string
	for i := range template.Spec.Containers {
		names = append(names, template.Spec.Containers[i].Name)
		images = append(images, template.Spec.Containers[i].Image)
	}
	return []any{strings.Join(names, ","), strings.Join(images, ","), metav1.FormatLabelSelector(selector)}
}
