package streams

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// askForPast names the run that a pod's status showed at a past moment, since its agent may have forgotten the pod.
func askForPast(query url.Values, pod *corev1.Pod, container string, previous bool, until time.Time) error {
	var status corev1.ContainerStatus
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses) {
		if s.Name == container {
			status = s
		}
	}
	// For a container that waits, the latest run is also the previous one.
	started, ranBefore := status.State.Running != nil || status.State.Terminated != nil, status.LastTerminationState.Terminated != nil
	attempt := status.RestartCount
	switch {
	case previous && !ranBefore:
		return apierrors.NewBadRequest(fmt.Sprintf("container %q in pod %q had no previous run at that moment", container, pod.Name))
	case !started && !ranBefore:
		return apierrors.NewBadRequest(fmt.Sprintf("container %q in pod %q had not started at that moment", container, pod.Name))
	case previous && started:
		attempt--
	}
	query.Set("uid", string(pod.UID))
	query.Set("attempt", strconv.Itoa(int(attempt)))
	query.Set("until", until.Format(time.RFC3339Nano))
	return nil
}
