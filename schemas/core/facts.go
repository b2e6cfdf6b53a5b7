package core

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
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

// NodeReady reports whether the node's Ready condition is true.
func NodeReady(node *corev1.Node) bool {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}
