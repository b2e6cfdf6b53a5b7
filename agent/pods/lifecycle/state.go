// Package lifecycle decides what a node does next for a pod, and what it reports. It has no clock and does no I/O.
//
// A State is all that has been observed of one pod. Plan turns it into actions, and Report into changes for the log.
// Whoever carries out an action calls State.Begin first, and tells the State how it ended.
package lifecycle

import (
	"iter"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/podspec"
)

// Input is the cluster's side of a decision.
type Input struct {
	View *view.View
	// Pod is the pod in View or, if it is Gone from there, as it was last seen.
	Pod    view.Entry[*corev1.Pod]
	Gone   bool
	HostIP string
	// Imports counts the image archives that the node has loaded.
	Imports int
	// Mounted says that a CSI driver has yet to unmount a volume of the pod.
	Mounted bool
	Now     time.Time
}

// State is the node's side of a decision.
type State struct {
	// Since is the pod's start time, and Seen when this agent took it on.
	Since, Seen time.Time
	Rejection   *Rejection
	Volumes     Volumes
	Sandbox     Sandbox
	Containers  map[string]*Container
	// Held has a job of removal, by id, for every container that the runtime holds.
	Held map[string]*Job

	// Ending is set once no container will be started again.
	Ending *Ending
	// Expired means that activeDeadlineSeconds ended the pod.
	Expired bool
	// Eviction is why the node has given the pod up; empty if it has not.
	Eviction        string
	Drain, TearDown Job

	// Notes wait to be reported.
	Notes []event.Notice
	// CutOff means that the last report failed, so that nothing should wait for the next.
	CutOff bool
}

// Job is work that takes a while, and may have to be tried again.
type Job struct {
	Busy, Done bool
	Failures   int // in a row
	RetryAt    time.Time
}

// Volumes is the state of the pod's volumes, which are Done once they have been complete.
type Volumes struct {
	Job
	// Pod and Sources are what the latest sync worked from. It may set RetryAt without having failed.
	Pod     *corev1.Pod
	Sources Sources
}

// Sandbox is the state of the pod's sandbox, which is Done once its network is attached.
type Sandbox struct {
	Job
	// Pinned means that containers can be created in it.
	Pinned bool
	IP     string
}

// Container is the state of one of the containers in the pod's spec.
type Container struct {
	// Run is the latest, and Prior the one before. Either may be nil.
	Run, Prior *Run
	Starting   *Starting
	// Setback is why the latest start did not get as far as a run.
	Setback *Setback
}

// Starting is a start in progress.
type Starting struct {
	Image   string
	Sources Sources
	Cause   event.Seq
	Streak  int
	Aborted bool
}

// Setback is a failure to pull a container's image, or to create it.
type Setback struct {
	Reason, Message string
	// Image and Sources are what the start worked from. If either changes, it is worth trying again at once.
	Image       string
	Sources     Sources
	At, RetryAt time.Time
	Failures    int // in a row
}

// Run is one execution of a container's program.
type Run struct {
	ID      string // as in a pod's status
	Attempt int32
	// Image is in full, as by FullName.
	Image, ImageID string
	User           *corev1.ContainerUser
	// Pulled says how the image was got.
	Pulled string
	// Timing is zero for a run that was adopted.
	Timing    event.Timing
	StartedAt time.Time
	// Streak counts the short runs in a row before this one.
	Streak int

	PostStart Job
	// Probing and Passing are by probe.
	Probing, Passing [probes]bool
	// Failed is set if a probe or hook has condemned the run.
	Failed *Failure
	Stop   *Stop
	// Exit is nil while it runs.
	Exit *corev1.ContainerStateTerminated
	// Stale means that it ran in a sandbox that has been lost since.
	Stale bool

	// Cause is the event that called for the run. StartEvent and ExitEvent are those that recorded it, once they have.
	Cause, StartEvent, ExitEvent event.Seq
	// WasReady means that the log has shown it ready.
	WasReady bool
}

// Failure is why a running container has to be stopped.
type Failure struct {
	// What completes "Container web ...".
	What string
	// Note is how the note that told of it begins.
	Note string
	// Grace replaces the pod's grace period, in seconds, if it is set.
	Grace *int64
}

// Stop is the progress of stopping a run.
type Stop struct {
	// Message is that of the Killing notice.
	Message string
	Cause   event.Seq
	// Replace means that the container is started again whatever the restart policy.
	Replace     bool
	Deadline    time.Time
	PreStop     Job
	SignalledAt time.Time
	Killed      bool
}

// Ending is why, and by when, all of a pod's containers are to stop.
type Ending struct {
	Deleted         bool
	Expired         bool
	Cause           event.Seq
	Since, Deadline time.Time
	Grace           time.Duration
}

// Sources changes whenever something does that a start depends on: a ConfigMap, a Secret, the spec, or the node's images.
type Sources struct {
	Latest           event.Seq
	Present, Imports int
}

func (in Input) sources() Sources {
	sources := Sources{Latest: in.Pod.Marks.Spec, Imports: in.Imports}
	for _, subject := range core.PodSources(in.Pod.Object) {
		if entry := in.View.Lookup(subject); entry != nil {
			sources.Latest, sources.Present = max(sources.Latest, entry.Version), sources.Present+1
		}
	}
	return sources
}

type role int

const (
	initRole role = iota
	sidecarRole
	mainRole
	// ephemeralRole is that of a container which was added to look into the pod, and has no say in its fate.
	ephemeralRole
)

// member joins a container's spec to its state.
type member struct {
	*Container
	spec *corev1.Container
	role role
}

// members yields a pod's containers in the order in which they start.
func (s *State) members(pod *corev1.Pod) iter.Seq[member] {
	return func(yield func(member) bool) {
		for i := range pod.Spec.InitContainers {
			m := member{spec: &pod.Spec.InitContainers[i], role: initRole}
			if m.Container = s.Containers[m.spec.Name]; core.IsSidecar(m.spec) {
				m.role = sidecarRole
			}
			if !yield(m) {
				return
			}
		}
		for i := range pod.Spec.Containers {
			if spec := &pod.Spec.Containers[i]; !yield(member{s.Containers[spec.Name], spec, mainRole}) {
				return
			}
		}
		for spec := range podspec.Ephemeral(&pod.Spec) {
			if s.Containers[spec.Name] == nil { // it has just been added
				s.Containers[spec.Name] = &Container{}
			}
			if !yield(member{s.Containers[spec.Name], spec, ephemeralRole}) {
				return
			}
		}
	}
}

func (s *State) member(pod *corev1.Pod, name string) member {
	for m := range s.members(pod) {
		if m.spec.Name == name {
			return m
		}
	}
	panic("pod " + pod.Name + " has no container " + name) // a pod never loses one
}

func (s *State) anyMember(pod *corev1.Pod, test func(member) bool) bool {
	for m := range s.members(pod) {
		if test(m) {
			return true
		}
	}
	return false
}

// precedes reports whether the main containers wait for this one, and serves whether the pod's readiness depends on it.
func (m member) precedes() bool { return m.role == initRole || m.role == sidecarRole }
func (m member) serves() bool   { return m.role == mainRole || m.role == sidecarRole }

func (m member) running() bool { return m.Run != nil && m.Run.Exit == nil }
func (m member) exited() bool  { return m.Run != nil && m.Run.Exit != nil }
func (m member) active() bool  { return m.running() || m.Starting != nil }

func (m member) succeeded() bool { return m.exited() && m.Run.Exit.ExitCode == 0 }

func (m member) started() bool {
	return m.running() && m.Run.PostStart.Done && (m.spec.StartupProbe == nil || m.Run.Passing[Startup])
}

func (m member) ready() bool {
	if m.role == initRole {
		return m.succeeded()
	}
	return m.serves() && m.started() && (m.spec.ReadinessProbe == nil || m.Run.Passing[Readiness])
}

// cleared reports whether an init container or sidecar lets the next container start.
func (m member) cleared() bool {
	if m.role == sidecarRole {
		return m.started()
	}
	return m.succeeded() && !m.Run.Stale
}

func (m member) fieldPath() string {
	switch m.role {
	case mainRole:
		return "spec.containers{" + m.spec.Name + "}"
	case ephemeralRole:
		return "spec.ephemeralContainers{" + m.spec.Name + "}"
	}
	return "spec.initContainers{" + m.spec.Name + "}"
}

// stopped reports whether the pod has ended, and nothing of it runs.
func (s *State) stopped(pod *corev1.Pod) bool {
	return s.Ending != nil && !s.anyMember(pod, member.active)
}

// Forgettable reports whether the node is finished with the pod.
func (s *State) Forgettable(in Input) bool { return in.Gone && s.Cleared() }
