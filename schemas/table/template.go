package table

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TemplateColumns end the table of a kind that makes pods from a template.
var TemplateColumns = []Column{
	Wide(Text("Containers", "The names of the template's containers.")),
	Wide(Text("Images", "The images of the template's containers.")),
	Wide(Text("Selector", "The labels of the pods that it owns.")),
}

// TemplateCells go under TemplateColumns.
func TemplateCells(template *corev1.PodTemplateSpec, selector *metav1.LabelSelector) []any {
	var names, images []string
	for i := range template.Spec.Containers {
		names = append(names, template.Spec.Containers[i].Name)
		images = append(images, template.Spec.Containers[i].Image)
	}
	return []any{strings.Join(names, ","), strings.Join(images, ","), metav1.FormatLabelSelector(selector)}
}
