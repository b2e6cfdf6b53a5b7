package lifecycle

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Reasons to wait, besides those of a Setback.
const (
	reasonCreating     = "ContainerCreating"
	reasonInitializing = "PodInitializing"
	reasonCrashLoop    = "CrashLoopBackOff"
	reasonPullBackOff  = "ImagePullBackOff"
	reasonPostStart    = "PostStartHookError"
)

// pullFailureShown is how long the first failed pull shows as ErrImagePull. From then on it stays ImagePullBackOff,
// since going back and forth would add events for as long as the pod is stuck.
const pullFailureShown = 3 * time.Second

// shown is the run that the status tells of. A container does not count as running until its postStart hook is through.
func (m member) shown() *Run {
	if m.running() && !m.Run.PostStart.Done {
		return m.Prior
	}
	return m.Run
}

func (r *reporter) containerStatus(m member) corev1.ContainerStatus {
	status := corev1.ContainerStatus{
		Name: m.spec.Name, Image: m.spec.Image, Ready: m.ready(), Started: new(m.started()),
		AllocatedResources: m.spec.Resources.Requests, VolumeMounts: mountStatuses(m.spec),
	}
	if m.role == ephemeralRole {
		status.Started = nil
	}
	run, waiting := m.shown(), r.waiting(m)
	if run != nil {
		status.ContainerID, status.RestartCount, status.Image, status.ImageID = run.ID, run.Attempt, run.Image, run.ImageID
		status.User, status.Resources = run.User, &m.spec.Resources
	}
	switch {
	case waiting != nil:
		status.State.Waiting, status.LastTerminationState.Terminated = waiting, run.exit()
	case run == nil:
		status.State.Terminated = &corev1.ContainerStateTerminated{
			ExitCode: 137, Reason: "ContainerStatusUnknown", Message: "The pod was terminated before the container could start",
		}
	case run.Exit == nil:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: stamp(run.StartedAt)}
		status.LastTerminationState.Terminated = m.Prior.exit()
	default:
		status.State.Terminated, status.LastTerminationState.Terminated = run.exit(), m.Prior.exit()
	}
	return status
}

// exit accepts a nil run.
func (r *Run) exit() *corev1.ContainerStateTerminated {
	if r == nil || r.Exit == nil {
		return nil
	}
	exit := *r.Exit
	exit.StartedAt, exit.FinishedAt = stamp(exit.StartedAt.Time), stamp(exit.FinishedAt.Time)
	return &exit
}

// waiting says what keeps a container from running, or gives nil if it runs or is shown as terminated.
func (r *reporter) waiting(m member) *corev1.ContainerStateWaiting {
	pod := r.Pod.Object
	switch {
	case m.running() && m.Run.PostStart.Done:
		return nil
	case m.running() && m.Run.Failed != nil:
		return &corev1.ContainerStateWaiting{Reason: reasonPostStart, Message: "the postStart hook failed"}
	case m.exited() && (r.Ending != nil || !m.restarts(pod)):
		return nil
	case m.Run == nil && r.stopped(pod) && (r.Ending.Deleted || r.Expired):
		return nil
	case m.Setback != nil:
		return r.setBack(m.Setback)
	case m.exited() && m.backOff() == 0:
		return nil
	case m.exited():
		message := fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", m.backOff(), m.spec.Name, podLabel(pod))
		return &corev1.ContainerStateWaiting{Reason: reasonCrashLoop, Message: message}
	case len(pod.Spec.InitContainers) > 0:
		return &corev1.ContainerStateWaiting{Reason: reasonInitializing}
	}
	return &corev1.ContainerStateWaiting{Reason: reasonCreating}
}

func (r *reporter) setBack(s *Setback) *corev1.ContainerStateWaiting {
	if s.Reason == ErrImagePull && (s.Failures > 1 || r.reached(s.At.Add(pullFailureShown))) {
		return &corev1.ContainerStateWaiting{Reason: reasonPullBackOff, Message: pullBackOffPrefix(s.Image) + s.Message}
	}
	return &corev1.ContainerStateWaiting{Reason: s.Reason, Message: s.Message}
}

func pullBackOffPrefix(image string) string {
	return fmt.Sprintf("Back-off pulling image %q: %s: ", image, ErrImagePull)
}

func pullFailureIn(message, image string) string {
	return strings.TrimPrefix(message, pullBackOffPrefix(image))
}

func podLabel(pod *corev1.Pod) string {
	return fmt.Sprintf("%s_%s(%s)", pod.Name, pod.Namespace, pod.UID)
}

func mountStatuses(c *corev1.Container) (statuses []corev1.VolumeMountStatus) {
	for _, mount := range c.VolumeMounts {
		status := corev1.VolumeMountStatus{Name: mount.Name, MountPath: mount.MountPath, ReadOnly: mount.ReadOnly}
		if mount.ReadOnly {
			mode := cmp.Or(ptr.Deref(mount.RecursiveReadOnly, ""), corev1.RecursiveReadOnlyDisabled)
			if mode == corev1.RecursiveReadOnlyIfPossible {
				mode = corev1.RecursiveReadOnlyEnabled
			}
			status.RecursiveReadOnly = &mode
		}
		statuses = append(statuses, status)
	}
	return statuses
}
