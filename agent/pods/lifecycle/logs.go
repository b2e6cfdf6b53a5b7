package lifecycle

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// LoggedAttempt picks the run that `kubectl logs` shows for a container, or explains why there is none.
// The previous run is the one in the status's lastState, which for a container that waits is also its latest.
func LoggedAttempt(in Input, s *State, container string, previous bool) (int32, error) {
	pod := in.Pod.Object
	m := s.member(pod, container)
	waiting := (&reporter{Input: in, State: s, alarm: alarm{now: in.Now}}).waiting(m)
	switch {
	case previous && m.exited() && waiting != nil:
		return m.Run.Attempt, nil
	case previous && m.Prior != nil:
		return m.Prior.Attempt, nil
	case previous:
		return 0, fmt.Errorf("previous terminated container %q in pod %q not found", container, pod.Name)
	case m.Run != nil && pod.Status.StartTime == nil: // whoever has read a log expects a status that shows the start
		return 0, waitingToStart(pod, container, reasonCreating)
	case m.Run != nil:
		return m.Run.Attempt, nil
	case waiting == nil || s.Rejection != nil:
		return 0, fmt.Errorf("container %q in pod %q is terminated", container, pod.Name)
	}
	why := waiting.Reason
	switch why {
	case ErrImagePull:
		why = "image can't be pulled"
	case reasonPullBackOff:
		why = "trying and failing to pull image"
	}
	return 0, waitingToStart(pod, container, why)
}

func waitingToStart(pod *corev1.Pod, container, why string) error {
	return fmt.Errorf("container %q in pod %q is waiting to start: %s", container, pod.Name, why)
}
