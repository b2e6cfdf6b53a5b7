package lifecycle

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/event"
)

// Reasons for a Setback.
const (
	ErrImagePull               = "ErrImagePull"
	ErrImageNeverPull          = "ErrImageNeverPull"
	InvalidImageName           = "InvalidImageName"
	ImageInspectError          = "ImageInspectError"
	CreateContainerConfigError = "CreateContainerConfigError"
	CreateContainerError       = "CreateContainerError"
)

const (
	reasonStartError = "StartError"
	reasonLost       = "Unknown"
)

// Pauses before the node's own work is tried again. They are short, since a retry that fails again is not logged.
const (
	firstRetry = 250 * time.Millisecond
	maxRetry   = 10 * time.Second
)

// Begin records that an action is under way.
func (s *State) Begin(in Input, action Action) {
	switch action.Verb {
	case SyncVolumes:
		s.Volumes.Busy, s.Volumes.Pod, s.Volumes.Sources = true, in.Pod.Object, in.sources()
	case BuildSandbox:
		s.Sandbox.Busy = true
	case End:
		if s.Ending = action.Ending; s.Ending.Expired {
			s.Expired = true
		}
	case Drain:
		s.Drain.Busy = true
	case Discard:
		s.Held[action.ID].Busy = true
	case TearDown:
		s.TearDown.Busy = true
	default:
		s.member(in.Pod.Object, action.Container).begin(in, action)
	}
}

func (m member) begin(in Input, action Action) {
	switch action.Verb { // the rest are the pod's
	case Start:
		m.Starting = &Starting{Image: m.spec.Image, Sources: in.sources(), Cause: in.Pod.Marks.Spec}
		if m.exited() && !m.imageChanged() {
			m.Starting.Cause, m.Starting.Streak = m.Run.ExitEvent, m.streak()+1
		}
	case AbortStart:
		m.Starting.Aborted = true
	case PostStart:
		m.Run.PostStart.Busy = true
	case Watch:
		m.Run.Probing[action.Probe] = true
	case BeginStop:
		m.Run.Stop = action.Stop
	case PreStop:
		m.Run.Stop.PreStop.Busy = true
	case Terminate:
		m.Run.Stop.SignalledAt = in.Now
	case Kill:
		m.Run.Stop.Killed = true
	}
}

// Finish ends a try. Once it has succeeded, a job stays Done.
func (j *Job) Finish(now time.Time, err error) {
	if err == nil {
		*j = Job{Done: true}
		return
	}
	j.Busy, j.Failures = false, j.Failures+1
	j.RetryAt = now.Add(doubling(firstRetry, maxRetry, j.Failures))
}

// VolumesSynced ends SyncVolumes. The next is due by again, unless that is zero.
func (s *State) VolumesSynced(in Input, again time.Time, err error) {
	if s.Volumes.Finish(in.Now, err); err != nil {
		s.note(warning("FailedMount", "%v", err))
	} else {
		s.Volumes.RetryAt = again
	}
}

// SandboxBuilt ends BuildSandbox.
func (s *State) SandboxBuilt(in Input, ip string, err error) {
	s.Sandbox.Finish(in.Now, err)
	if s.Sandbox.Pinned, s.Sandbox.IP = err == nil, ip; err != nil {
		s.note(warning("FailedCreatePodSandBox", "Failed to create pod sandbox: %v", err))
	}
}

// Discarded ends Discard.
func (s *State) Discarded(in Input, id string, err error) {
	if s.Held[id].Finish(in.Now, err); err == nil {
		delete(s.Held, id)
	}
}

// NextAttempt numbers the run that a start would make.
func (c *Container) NextAttempt() int32 {
	if c.Run == nil {
		return 0
	}
	return c.Run.Attempt + 1
}

// Pulling says that a start has to ask a registry.
func (s *State) Pulling(in Input, name string) {
	m := s.member(in.Pod.Object, name)
	s.note(m.notice("Pulling", "Pulling image %q", m.Starting.Image))
}

// LacksPullSecret says that a pull goes ahead without one of the pod's imagePullSecrets.
func (s *State) LacksPullSecret(name string) {
	s.note(warning("FailedToRetrieveImagePullSecret", "Secret %q is not found, so the image is pulled without it", name))
}

// StartAbandoned ends a Start that was aborted, or whose sandbox failed.
func (s *State) StartAbandoned(name string) { s.Containers[name].Starting = nil }

// StartSetBack ends a Start that failed before there was a container.
func (s *State) StartSetBack(in Input, name, reason string, err error) {
	m := s.member(in.Pod.Object, name)
	setback := &Setback{Reason: reason, Message: clip(err.Error()), Image: m.Starting.Image, Sources: m.Starting.Sources, At: in.Now, Failures: 1}
	if last := m.Setback; last != nil && last.Reason == reason && last.Image == setback.Image {
		setback.Failures += last.Failures
	}
	setback.RetryAt = in.Now.Add(doubling(firstRetry, maxRetry, setback.Failures))
	switch reason {
	case ErrImagePull:
		setback.RetryAt = in.Now.Add(doubling(firstBackOff, maxBackOff, setback.Failures))
		s.note(m.warning("Failed", "Failed to pull image %q: %v", setback.Image, err))
		s.note(m.notice("BackOff", "Back-off pulling image %q", setback.Image))
	case ErrImageNeverPull:
		s.note(m.warning(reason, "%v", err))
	case InvalidImageName, ImageInspectError:
		s.note(m.warning("InspectFailed", "%v", err))
	default:
		s.note(m.warning("Failed", "Error: %v", err))
	}
	m.Starting, m.Setback = nil, setback
}

// Started ends a Start with a run, of which the caller has set the ID, Attempt, image, User and Pulled.
func (s *State) Started(in Input, name string, run *Run) {
	m := s.member(in.Pod.Object, name)
	run.StartedAt, run.Cause, run.Streak = in.Now, m.Starting.Cause, m.Starting.Streak
	m.Starting, m.Setback = nil, nil
	m.advanceTo(run)
	s.Held[run.ID] = &Job{}
}

// advanceTo makes run the container's latest.
func (m member) advanceTo(run *Run) {
	run.PostStart.Done = run.PostStart.Done || m.spec.Lifecycle == nil || m.spec.Lifecycle.PostStart == nil
	run.Passing[Liveness] = true
	m.Prior, m.Run = m.Run, run
}

// StartFailed ends a Start whose container could not run its program. That counts as a run.
func (s *State) StartFailed(in Input, name string, run *Run, err error) {
	s.Started(in, name, run)
	delete(s.Held, run.ID)
	run.StartedAt = time.Unix(0, 0)
	run.end(128, reasonStartError, clip(err.Error()), in.Now)
	s.note(s.member(in.Pod.Object, name).warning("Failed", "Error: %v", err))
}

// Exit is how a run ended.
type Exit struct {
	Code        int32
	At          time.Time
	OutOfMemory bool
	// Lost means that the runtime no longer knows the container, so that there is no Code.
	Lost    bool
	Message string
}

// Exited records the end of a container's current run.
func (s *State) Exited(name string, exit Exit) {
	run, message := s.Containers[name].Run, strings.ToValidUTF8(exit.Message, "\uFFFD")
	switch {
	case exit.Lost:
		run.end(255, reasonLost, "", exit.At)
	case exit.OutOfMemory:
		run.end(exit.Code, "OOMKilled", message, exit.At)
	case exit.Code != 0:
		run.end(exit.Code, "Error", message, exit.At)
	default:
		run.end(0, "Completed", message, exit.At)
	}
}

func (r *Run) end(code int32, reason, message string, at time.Time) {
	r.Exit = &corev1.ContainerStateTerminated{
		ExitCode: code, Reason: reason, Message: message, ContainerID: r.ID,
		StartedAt: metav1.NewTime(r.StartedAt), FinishedAt: metav1.NewTime(at),
	}
}

// HookRan ends a PostStart or PreStop of a container's current run.
func (s *State) HookRan(in Input, name string, hook Verb, err error) {
	m := s.member(in.Pod.Object, name)
	switch {
	case hook == PreStop:
		if m.Run.Stop.PreStop.Finish(in.Now, nil); err != nil {
			s.note(m.warning("FailedPreStopHook", "PreStopHook failed: %v", err))
		}
	case err == nil:
		m.Run.PostStart.Finish(in.Now, nil)
	case m.Run.Stop == nil:
		m.Run.Failed = &Failure{What: "failed its postStart hook", Note: postStartFailed}
		s.note(m.warning("FailedPostStartHook", "%s: %v", postStartFailed, err))
	}
}

// Recorded notes which starts, exits and readiness the log holds, given the status that it had at seq.
func (s *State) Recorded(status *corev1.PodStatus, seq event.Seq) {
	for name, c := range s.Containers {
		shown := statusOf(status, name)
		if c.Run == nil || shown.ContainerID != c.Run.ID {
			continue
		}
		c.Run.StartEvent, c.Run.WasReady = cmp.Or(c.Run.StartEvent, seq), c.Run.WasReady || shown.Ready
		if c.Run.Exit != nil && showsExit(shown, c.Run) {
			c.Run.ExitEvent = cmp.Or(c.Run.ExitEvent, seq)
		}
	}
}
