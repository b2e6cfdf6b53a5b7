package daemonset

import (
	"cmp"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"wake/reactors/loop"
	"wake/schemas/apps"
)

// hasRoom spares a decision the making of pods that it could not hold.
func (s *set) hasRoom() bool { return len(s.creations) < loop.MaxChanges }

// create makes a pod for a node. It gets there through the scheduler, which sees to its resources and ports.
func (s *set) create(node string) loop.Change {
	pod := s.owner.NewPod(&s.Object.Spec.Template)
	pod.Labels = labels.Merge(pod.Labels, labels.Set{
		appsv1.DefaultDaemonSetUniqueLabelKey: hashOf(s.history.Latest),
		"pod-template-generation":             strconv.FormatInt(apps.TemplateGeneration(s.Object), 10),
	})
	spec := &pod.Spec
	spec.Tolerations = apps.DaemonTolerations(spec)
	spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
	spec.Affinity.NodeAffinity = cmp.Or(spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
		}},
	}
	return s.owner.Create(pod)
}

// targetOf is the node that a pod is on or is meant for, or "".
func targetOf(pod *corev1.Pod) string {
	a := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return pod.Spec.NodeName
	}
	for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}
