package lifecycle

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Remains is what an earlier agent left of a pod on the node.
type Remains struct {
	// SandboxSince is zero unless the sandbox is complete.
	SandboxSince time.Time
	IP           string
	Containers   []Found
}

// Found is a container that the runtime holds.
type Found struct {
	Name string
	// Run has its ID, Attempt, image and StartedAt.
	Run Run
	// Alive means that it was started since the last boot, so that its exit can be waited for.
	Alive bool
}

// NewState works out where a pod stands from its status, which lasts, and from its remains, which may be ahead of
// that after a crash, or behind it after a boot. For an undisturbed pod, the State gives the very same status.
func NewState(in Input, remains Remains) *State {
	pod := in.Pod.Object
	s := &State{Since: in.Now, Seen: in.Now, Containers: map[string]*Container{}, Held: map[string]*Job{}}
	if pod.Status.StartTime != nil {
		s.Since = pod.Status.StartTime.Time
	}
	if !remains.SandboxSince.IsZero() {
		s.Sandbox, s.Volumes.Done = Sandbox{Job: Job{Done: true}, Pinned: true, IP: remains.IP}, true
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		s.Containers[c.Name] = &Container{}
	}
	for _, found := range remains.Containers {
		s.Held[found.Run.ID] = &Job{}
	}
	for m := range s.members(pod) {
		m.recall(statusOf(&pod.Status, m.spec.Name), in)
		m.reconcile(remains, in)
	}
	s.Recorded(&pod.Status, in.Pod.Version)
	return s
}

// recall restores a container's last two runs from its status.
func (m member) recall(status corev1.ContainerStatus, in Input) {
	last := status.LastTerminationState.Terminated
	if waiting := status.State.Waiting; waiting != nil && waiting.Reason != reasonCrashLoop {
		m.Setback = recallSetback(waiting, m.spec.Image, in.Now)
	}
	if status.ContainerID == "" {
		return
	}
	// How many of its restarts were in a row is not on record. Taking all of them keeps a crash loop slow.
	run := &Run{
		ID: status.ContainerID, Attempt: status.RestartCount, Streak: int(status.RestartCount),
		Image: status.Image, ImageID: status.ImageID, User: status.User, Cause: in.Pod.Marks.Spec, PostStart: Job{Done: true},
	}
	switch {
	case status.State.Running != nil:
		run.StartedAt = status.State.Running.StartedAt.Time
		run.Passing[Startup], run.Passing[Readiness] = ptr.Deref(status.Started, false), status.Ready
	case status.State.Terminated != nil:
		run.Exit = status.State.Terminated
	default:
		run.Exit, last = last, nil
	}
	if run.Exit != nil {
		run.StartedAt = run.Exit.StartedAt.Time
	}
	if last != nil {
		m.Run = &Run{ID: last.ContainerID, Attempt: run.Attempt - 1, Exit: last}
	}
	m.advanceTo(run)
}

// recallSetback keeps what the status says until the start has been tried again, which is at once.
func recallSetback(waiting *corev1.ContainerStateWaiting, image string, now time.Time) *Setback {
	switch waiting.Reason {
	case reasonCreating, reasonInitializing, reasonPostStart:
		return nil
	case reasonPullBackOff:
		return &Setback{Reason: ErrImagePull, Message: pullFailureIn(waiting.Message, image), Image: image, Failures: 1}
	}
	return &Setback{Reason: waiting.Reason, Message: waiting.Message, Image: image, At: now, Failures: 1}
}

// reconcile corrects what was recalled by what the node has.
func (m member) reconcile(remains Remains, in Input) {
	var live *Run
	for _, found := range remains.Containers {
		usable := found.Name == m.spec.Name && found.Alive && !remains.SandboxSince.IsZero()
		if usable && (live == nil || found.Run.Attempt > live.Attempt) {
			live = &found.Run
		}
	}
	if m.running() && (live == nil || live.ID != m.Run.ID) {
		m.Run.end(255, reasonLost, "", in.Now)
	}
	if m.exited() {
		// A status has only whole seconds.
		earlierSandbox := m.Run.StartedAt.Before(remains.SandboxSince.Truncate(time.Second)) && m.Run.Exit.Reason != reasonStartError
		m.Run.Stale = remains.SandboxSince.IsZero() || earlierSandbox
	}
	if live != nil && live.Attempt >= m.NextAttempt() {
		live.Cause, live.Streak = in.Pod.Marks.Spec, int(live.Attempt)
		m.Setback = nil
		m.advanceTo(live)
	}
}

// statusOf gives a container's status, or an empty one.
func statusOf(status *corev1.PodStatus, name string) corev1.ContainerStatus {
	for _, statuses := range [][]corev1.ContainerStatus{status.ContainerStatuses, status.InitContainerStatuses, status.EphemeralContainerStatuses} {
		if i := slices.IndexFunc(statuses, func(c corev1.ContainerStatus) bool { return c.Name == name }); i >= 0 {
			return statuses[i]
		}
	}
	return corev1.ContainerStatus{}
}

func showsExit(status corev1.ContainerStatus, run *Run) bool {
	exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	return exit != nil && exit.ContainerID == run.ID
}
