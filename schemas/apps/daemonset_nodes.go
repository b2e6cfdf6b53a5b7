package apps

import (
	"slices"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// DaemonTolerations are those of a DaemonSet's pods: the template's, and those that keep a node's own troubles from
// driving its daemons off it.
func DaemonTolerations(spec *corev1.PodSpec) []corev1.Toleration {
	tolerations := slices.Clone(spec.Tolerations)
	tolerate := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			t := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			tolerations = append(slices.DeleteFunc(tolerations, func(own corev1.Toleration) bool { return own.MatchToleration(&t) }), t)
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if spec.HostNetwork {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return tolerations
}

// Eligibility says on which nodes a DaemonSet's pods belong.
type Eligibility struct {
	nodeName    string
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
}

// EligibilityOf reads it from the template.
func EligibilityOf(ds *appsv1.DaemonSet) Eligibility {
	spec := &ds.Spec.Template.Spec
	return Eligibility{spec.NodeName, nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec}), DaemonTolerations(spec)}
}

// Objection says why a node is to get no pod, in words that follow its name, or gives "".
// stays means that a pod which is there already may remain.
func (e Eligibility) Objection(node *corev1.Node) (objection string, stays bool) {
	if matches, err := e.affinity.Match(node); !matches || err != nil || (e.nodeName != "" && e.nodeName != node.Name) {
		return "does not match the template's node selector, affinity or nodeName", false
	}
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		if taint.Effect == corev1.TaintEffectPreferNoSchedule || scheduling.TolerationsTolerateTaint(logr.Discard(), e.tolerations, taint, true) {
			continue
		}
		if objection = "has the untolerated taint " + taint.ToString(); taint.Effect == corev1.TaintEffectNoExecute {
			return objection, false
		}
	}
	return objection, true
}
