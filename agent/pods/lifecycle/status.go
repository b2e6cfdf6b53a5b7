package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/core"
)

const (
	reasonExpired  = "DeadlineExceeded"
	messageExpired = "Pod was active on the node longer than the specified deadline"
)

// Status is what the pod's status should be. It leaves alone what others have written there.
func Status(in Input, s *State) corev1.PodStatus {
	return (&reporter{Input: in, State: s, alarm: alarm{now: in.Now}}).status()
}

type reporter struct {
	Input
	*State
	alarm
}

// stamp rounds as the API does, so that a status compares equal to itself when it is read back.
func stamp(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }

func (r *reporter) status() corev1.PodStatus {
	pod := r.Pod.Object
	status := *pod.Status.DeepCopy()
	if core.PodFinished(pod) {
		return status
	}
	status.ObservedGeneration, status.StartTime, status.NominatedNodeName = pod.Generation, new(stamp(r.Since)), ""
	if r.Rejection != nil {
		status.Phase, status.Reason, status.Message = corev1.PodFailed, r.Rejection.Reason, "Pod was rejected: "+r.Rejection.Message
		return status
	}
	status.Phase, status.Reason, status.Message = r.phase(), "", ""
	if r.Expired && status.Phase == corev1.PodFailed {
		status.Reason, status.Message = reasonExpired, messageExpired
	}
	if r.Eviction != "" && status.Phase == corev1.PodFailed {
		status.Reason, status.Message = reasonEvicted, r.Eviction
		core.Disrupt(&status, pod.Generation, corev1.PodReasonTerminationByKubelet, r.Eviction, stamp(r.Now).Time)
	}
	status.HostIP, status.HostIPs = r.HostIP, []corev1.HostIP{{IP: r.HostIP}}
	if ip := r.Sandbox.IP; ip != "" {
		status.PodIP, status.PodIPs = ip, []corev1.PodIP{{IP: ip}}
	} else if !r.stopped(pod) {
		status.PodIP, status.PodIPs = "", nil // after a boot, the old address may go to another pod
	}
	status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses = nil, nil, nil
	for m := range r.members(pod) {
		switch m.role {
		case mainRole:
			status.ContainerStatuses = append(status.ContainerStatuses, r.containerStatus(m))
		case ephemeralRole:
			status.EphemeralContainerStatuses = append(status.EphemeralContainerStatuses, r.containerStatus(m))
		default:
			status.InitContainerStatuses = append(status.InitContainerStatuses, r.containerStatus(m))
		}
	}
	slices.SortFunc(status.ContainerStatuses, func(a, b corev1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) })
	r.setConditions(&status)
	return status
}

func (r *reporter) phase() corev1.PodPhase {
	pod := r.Pod.Object
	allMain := func(test func(member) bool) bool {
		return !r.anyMember(pod, func(m member) bool { return m.role == mainRole && !test(m) })
	}
	switch {
	case r.stopped(pod) && !r.Expired && r.Eviction == "" && allMain(member.succeeded):
		return corev1.PodSucceeded
	case r.stopped(pod):
		return corev1.PodFailed
	case allMain(func(m member) bool { return m.shown() != nil }):
		return corev1.PodRunning
	}
	return corev1.PodPending
}

// uninitialized names the init containers and sidecars that the main containers still wait for.
func (r *reporter) uninitialized() []string {
	if r.anyMember(r.Pod.Object, func(m member) bool { return m.role == mainRole && m.Run != nil }) {
		return nil
	}
	return r.names(func(m member) bool { return m.precedes() && !m.cleared() })
}

func (r *reporter) names(test func(member) bool) (names []string) {
	for m := range r.members(r.Pod.Object) {
		if test(m) {
			names = append(names, m.spec.Name)
		}
	}
	return names
}

func (r *reporter) setConditions(status *corev1.PodStatus) {
	initialized, containersReady := holds(true), holds(true)
	if names := r.uninitialized(); names != nil {
		initialized = fails("ContainersNotInitialized", "containers with incomplete status: %v", names)
	}
	if names := r.names(func(m member) bool { return m.serves() && !m.ready() }); names != nil {
		containersReady = fails("ContainersNotReady", "containers with unready status: %v", names)
	}
	switch status.Phase { // the others need no explaining
	case corev1.PodSucceeded:
		initialized.Reason, containersReady = "PodCompleted", fails("PodCompleted", "")
	case corev1.PodFailed:
		containersReady = fails("PodFailed", "")
	}
	ready := containersReady
	if closed := closedGates(r.Pod.Object); closed != nil && ready.Status == corev1.ConditionTrue {
		ready = fails("ReadinessGatesNotReady", "%s", strings.Join(closed, ", "))
	}
	own := []corev1.PodCondition{
		r.condition(corev1.PodReadyToStartContainers, holds(r.Sandbox.Done && !r.stopped(r.Pod.Object))),
		r.condition(corev1.PodInitialized, initialized),
		r.condition(corev1.PodReady, ready),
		r.condition(corev1.ContainersReady, containersReady),
		r.condition(corev1.PodScheduled, holds(true)),
	}
	others := slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return slices.ContainsFunc(own, func(mine corev1.PodCondition) bool { return mine.Type == c.Type })
	})
	status.Conditions = slices.Concat(others, own)
}

func holds(truth bool) corev1.PodCondition {
	if truth {
		return corev1.PodCondition{Status: corev1.ConditionTrue}
	}
	return corev1.PodCondition{Status: corev1.ConditionFalse}
}

func fails(reason, format string, args ...any) corev1.PodCondition {
	return corev1.PodCondition{Status: corev1.ConditionFalse, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (r *reporter) condition(conditionType corev1.PodConditionType, c corev1.PodCondition) corev1.PodCondition {
	c.Type, c.ObservedGeneration, c.LastTransitionTime = conditionType, r.Pod.Object.Generation, stamp(r.Now)
	if old := core.PodCondition(&r.Pod.Object.Status, conditionType); old != nil && old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	return c
}

func closedGates(pod *corev1.Pod) (explanations []string) {
	for _, gate := range pod.Spec.ReadinessGates {
		if c := core.PodCondition(&pod.Status, gate.ConditionType); c == nil {
			explanations = append(explanations, fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gate.ConditionType))
		} else if c.Status != corev1.ConditionTrue {
			explanations = append(explanations, fmt.Sprintf("the status of pod readiness gate %q is not \"True\", but %s", c.Type, c.Status))
		}
	}
	return explanations
}
