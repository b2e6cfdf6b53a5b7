package health

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"wake/schemas/core"
	"wake/schemas/report"
)

func ofPod(pod *corev1.Pod) report.Condition {
	failure := cmp.Or(failureIn(pod.Status.InitContainerStatuses), failureIn(pod.Status.ContainerStatuses))
	switch scheduled := core.PodCondition(&pod.Status, corev1.PodScheduled); {
	case pod.Status.Phase == corev1.PodSucceeded:
		return is(report.StateIdle, "Completed")
	case pod.Status.Phase == corev1.PodFailed:
		return is(report.StateFailing, cmp.Or(pod.Status.Reason, failure, "Failed"))
	case core.PodReady(pod):
		return is(report.StateReady, "")
	case failure != "":
		return is(report.StateFailing, failure)
	case scheduled != nil && scheduled.Reason == corev1.PodReasonUnschedulable:
		return is(report.StateFailing, corev1.PodReasonUnschedulable)
	case pod.Spec.NodeName == "":
		return is(report.StateChanging, "Pending")
	case pod.Status.Phase == corev1.PodRunning:
		return is(report.StateDegraded, "NotReady")
	}
	return is(report.StateChanging, "Starting")
}

// failureIn gives the word that kubectl shows for the first container that has failed, or "".
func failureIn(statuses []corev1.ContainerStatus) string {
	for i := range statuses {
		switch state := &statuses[i].State; {
		case state.Terminated != nil && state.Terminated.ExitCode != 0:
			return cmp.Or(state.Terminated.Reason, "Error")
		case state.Waiting == nil:
		case state.Waiting.Reason != "ContainerCreating" && state.Waiting.Reason != "PodInitializing" && state.Waiting.Reason != "":
			return state.Waiting.Reason
		}
	}
	return ""
}
