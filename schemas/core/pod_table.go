package core

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/schemas/table"
)

var podColumns = []table.Column{
	table.Name,
	table.Text("Ready", "How many of the pod's containers and sidecars are ready."),
	table.Text("Status", "What the pod is doing, or what holds it up."),
	table.Text("Restarts", "How often its containers have restarted, and when last."),
	table.Age,
	table.Wide(table.Text("IP", "The pod's address.")),
	table.Wide(table.Text("Node", "The node that the pod is bound to.")),
	table.Wide(table.Text("Nominated Node", "The node that is being cleared for the pod.")),
	table.Wide(table.Text("Readiness Gates", "How many of the pod's readiness gates are open.")),
}

func podCells(pod *corev1.Pod, now time.Time) []any {
	s := summarize(pod)
	return []any{
		pod.Name, fmt.Sprintf("%d/%d", s.ready, s.total), s.status, s.restarts.cell(now), table.AgeOf(pod, now),
		cmp.Or(pod.Status.PodIP, table.None), cmp.Or(pod.Spec.NodeName, table.None),
		cmp.Or(pod.Status.NominatedNodeName, table.None), readinessGates(pod),
	}
}

// podSummary is a pod's state in the few words of a table's row.
type podSummary struct {
	status       string
	ready, total int
	restarts     restarts
}

func summarize(pod *corev1.Pod) podSummary {
	s := podSummary{status: cmp.Or(pod.Status.Reason, string(pod.Status.Phase)), total: len(pod.Spec.Containers)}
	if c := PodCondition(&pod.Status, corev1.PodScheduled); c != nil && c.Reason == corev1.PodReasonSchedulingGated {
		s.status = c.Reason
	}
	sidecarRestarts, initializing := s.addInitContainers(pod)
	if !initializing || conditionHolds(pod, corev1.PodInitialized) {
		s.restarts = sidecarRestarts // an init container's restarts are forgotten once it has done its job
		s.addContainers(pod)
	}
	switch {
	case pod.DeletionTimestamp == nil:
	case pod.Status.Reason == "NodeLost":
		s.status = "Unknown"
	case !PodFinished(pod):
		s.status = "Terminating"
	}
	return s
}

// addInitContainers goes through the init containers as far as the first that holds the pod up.
func (s *podSummary) addInitContainers(pod *corev1.Pod) (ofSidecars restarts, initializing bool) {
	sidecars := map[string]bool{}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; IsSidecar(c) {
			sidecars[c.Name] = true
			s.total++
		}
	}
	for i := range pod.Status.InitContainerStatuses {
		c := &pod.Status.InitContainerStatuses[i]
		s.restarts.add(c)
		if sidecars[c.Name] {
			ofSidecars.add(c)
		}
		switch state := c.State; {
		case state.Terminated != nil && state.Terminated.ExitCode == 0:
			continue
		case sidecars[c.Name] && ptr.Deref(c.Started, false):
			if c.Ready {
				s.ready++
			}
			continue
		case state.Terminated != nil:
			s.status = "Init:" + exitReason(state.Terminated)
		case state.Waiting != nil && state.Waiting.Reason != "" && state.Waiting.Reason != "PodInitializing":
			s.status = "Init:" + state.Waiting.Reason
		default:
			s.status = fmt.Sprintf("Init:%d/%d", i, len(pod.Spec.InitContainers))
		}
		return ofSidecars, true
	}
	return ofSidecars, false
}

// addContainers lets the first container that is not running speak for the pod, unless it has completed while another runs.
func (s *podSummary) addContainers(pod *corev1.Pod) {
	running := false
	for _, c := range slices.Backward(pod.Status.ContainerStatuses) {
		s.restarts.add(&c)
		switch state := c.State; {
		case state.Waiting != nil && state.Waiting.Reason != "":
			s.status = state.Waiting.Reason
		case state.Terminated != nil:
			s.status = exitReason(state.Terminated)
		case state.Running != nil && c.Ready:
			running = true
			s.ready++
		}
	}
	if s.status == "Completed" && running {
		s.status = "NotReady"
		if PodReady(pod) {
			s.status = "Running"
		}
	}
}

func exitReason(exit *corev1.ContainerStateTerminated) string {
	switch {
	case exit.Reason != "":
		return exit.Reason
	case exit.Signal != 0:
		return fmt.Sprintf("Signal:%d", exit.Signal)
	default:
		return fmt.Sprintf("ExitCode:%d", exit.ExitCode)
	}
}

type restarts struct {
	count int
	last  time.Time
}

func (r *restarts) add(c *corev1.ContainerStatus) {
	r.count += int(c.RestartCount)
	if exit := c.LastTerminationState.Terminated; exit != nil && exit.FinishedAt.After(r.last) {
		r.last = exit.FinishedAt.Time
	}
}

func (r *restarts) cell(now time.Time) string {
	if r.count == 0 || r.last.IsZero() {
		return strconv.Itoa(r.count)
	}
	return fmt.Sprintf("%d (%s ago)", r.count, table.Since(r.last, now))
}

func readinessGates(pod *corev1.Pod) string {
	if len(pod.Spec.ReadinessGates) == 0 {
		return table.None
	}
	open := 0
	for _, gate := range pod.Spec.ReadinessGates {
		if conditionHolds(pod, gate.ConditionType) {
			open++
		}
	}
	return fmt.Sprintf("%d/%d", open, len(pod.Spec.ReadinessGates))
}

func conditionHolds(pod *corev1.Pod, conditionType corev1.PodConditionType) bool {
	c := PodCondition(&pod.Status, conditionType)
	return c != nil && c.Status == corev1.ConditionTrue
}
