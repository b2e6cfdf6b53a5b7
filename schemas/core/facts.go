package core

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RootCAConfigMap is the ConfigMap in every namespace that holds the cluster's CA.
const RootCAConfigMap = "kube-root-ca.crt"

// ExitKilled is the exit code of a container that SIGKILL ended.
const ExitKilled = 137

// PodCondition finds a pod's condition of that type, or nil.
func PodCondition(status *corev1.PodStatus, conditionType corev1.PodConditionType) *corev1.PodCondition {
	for i := range status.Conditions {
		if status.Conditions[i].Type == conditionType {
			return &status.Conditions[i]
		}
	}
	return nil
}

// PodReady reports whether the pod's Ready condition is true.
func PodReady(pod *corev1.Pod) bool {
	ready := PodCondition(&pod.Status, corev1.PodReady)
	return ready != nil && ready.Status == corev1.ConditionTrue
}

// PodFinished reports whether the pod has succeeded or failed, and so will never run again.
func PodFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// ContainerStatuses are those of a pod's init containers and then of its others. Callers do not change the slice.
func ContainerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	if len(pod.Status.InitContainerStatuses) == 0 {
		return pod.Status.ContainerStatuses
	}
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// IsSidecar reports whether an init container keeps running beside the pod's other containers.
func IsSidecar(c *corev1.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// ReasonNodeLost is that of a pod's Ready condition, if a server has made it false for the pod's silent node.
const ReasonNodeLost = "NodeNotReady"

// Disrupt records in the status of a pod of that generation that the cluster is ending it, through no fault of its own.
func Disrupt(status *corev1.PodStatus, generation int64, reason, message string, now time.Time) {
	status.Conditions = slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget })
	status.Conditions = append(status.Conditions, corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, ObservedGeneration: generation,
		Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(now),
	})
}

// NodeCondition finds a node's condition of that type, or nil.
func NodeCondition(node *corev1.Node, conditionType corev1.NodeConditionType) *corev1.NodeCondition {
	for i := range node.Status.Conditions {
		if node.Status.Conditions[i].Type == conditionType {
			return &node.Status.Conditions[i]
		}
	}
	return nil
}

// NodeIs reports whether a node has a condition, with that status.
func NodeIs(node *corev1.Node, conditionType corev1.NodeConditionType, status corev1.ConditionStatus) bool {
	c := NodeCondition(node, conditionType)
	return c != nil && c.Status == status
}

// NodeReady reports whether the node's Ready condition is true.
func NodeReady(node *corev1.Node) bool { return NodeIs(node, corev1.NodeReady, corev1.ConditionTrue) }

// NodeUnreachable reports whether a server has given up on hearing from the node.
func NodeUnreachable(node *corev1.Node) bool {
	return NodeIs(node, corev1.NodeReady, corev1.ConditionUnknown)
}

// NodeHasAgent tells a Node that an agent has described from one that was made by hand.
func NodeHasAgent(node *corev1.Node) bool { return node.Status.NodeInfo.KubeletVersion != "" }

// EvictingTaints copies a node's NoExecute taints.
func EvictingTaints(node *corev1.Node) (taints []corev1.Taint) {
	for _, taint := range node.Spec.Taints {
		if taint.Effect == corev1.TaintEffectNoExecute {
			taints = append(taints, taint)
		}
	}
	return taints
}
