package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// quietStart is how long a new pod may take before its progress is reported. One that is ready by then costs one event.
const quietStart = time.Second

// Report gives what the log should be told of a pod: notes, then its status, then its deletion. The time is when that may
// change if nothing else happens; zero means never.
func Report(in Input, s *State) ([]loop.Change, time.Time) {
	if in.Gone {
		return nil, time.Time{}
	}
	r := &reporter{Input: in, State: s, alarm: alarm{now: in.Now}}
	var changes []loop.Change
	for _, note := range s.Notes {
		if !in.Pod.Repeats(note.Reason, note.Message, in.Now) {
			changes = append(changes, loop.Note(core.Pods.Kind, in.Pod.Object, note).CausedBy(r.causeOfNote(note)))
		}
	}
	next := *in.Pod.Object
	next.Status = r.status()
	if !equality.Semantic.DeepEqual(&next.Status, &in.Pod.Object.Status) && (changes != nil || !r.quiet(&next)) {
		if change, worthwhile := r.describe(&next); worthwhile {
			changes = append(changes, change.Noticing(r.notices(&next)...))
		}
	}
	// A pod that is gone frees its claims, whose volumes may then be deleted.
	if next.DeletionTimestamp != nil && core.PodFinished(&next) && s.stopped(&next) && !in.Mounted && ptr.Deref(next.DeletionGracePeriodSeconds, 1) != 0 {
		changes = append(changes, loop.Delete(core.Pods.Kind, in.Pod.Object).Immediately().
			CausedBy(in.Pod.Marks.Deleting).Because("its containers have stopped"))
	}
	return changes, r.wake
}

// causeOfNote makes a failed probe a root. The other notes come of doing what the spec asks.
func (r *reporter) causeOfNote(note event.Notice) event.Seq {
	if note.Reason == noteUnhealthy {
		return 0
	}
	return cmp.Or(r.Pod.Marks.Deleting, r.Pod.Marks.Spec)
}

// quiet reports whether a new pod is starting without incident, and has not yet taken long.
func (r *reporter) quiet(next *corev1.Pod) bool {
	incident := func(m member) bool {
		return m.Setback != nil || m.exited() && !m.cleared() || m.exited() && m.role == mainRole
	}
	return r.Pod.Object.Status.StartTime == nil && r.Ending == nil && r.Rejection == nil && !core.PodReady(next) &&
		!r.anyMember(next, incident) && !r.reached(r.Seen.Add(quietStart))
}

func (r *reporter) newlyStarted(m member) bool {
	return m.Run != nil && m.shown() == m.Run && statusOf(&r.Pod.Object.Status, m.spec.Name).ContainerID != m.Run.ID
}

func (r *reporter) newlyExited(m member) bool {
	return m.exited() && !showsExit(statusOf(&r.Pod.Object.Status, m.spec.Name), m.Run)
}

func (r *reporter) first(test func(member) bool) (member, bool) {
	for m := range r.members(r.Pod.Object) {
		if test(m) {
			return m, true
		}
	}
	return member{}, false
}

// describe names a change of status after the weightiest thing in it. One that would only be overtaken is not worthwhile.
func (r *reporter) describe(next *corev1.Pod) (change loop.Change, worthwhile bool) {
	pod := r.Pod.Object
	change = loop.UpdateStatus(core.Pods, next).CausedBy(cmp.Or(r.Pod.Marks.Deleting, r.Pod.Marks.Spec))
	if r.Rejection != nil {
		return change.As(event.PodRejected).Because("%s", r.Rejection.Message), true
	}
	if core.PodFinished(next) {
		return r.describeEnd(change, next), true
	}
	// An init container that did its job is less news than what followed.
	if m, ok := r.first(func(m member) bool { return r.newlyExited(m) && (m.role != initRole || !m.succeeded()) }); ok {
		return r.describeExit(change.As(event.ContainerExited), m), true
	}
	if core.PodReady(next) != core.PodReady(pod) {
		return r.describeReadiness(change, next), true
	}
	if m, ok := r.first(func(m member) bool { return r.newlyStarted(m) && m.running() }); ok {
		return change.As(event.ContainerStarted).CausedBy(m.Run.Cause).Because("%s", m.startWords()), true
	}
	if m, ok := r.first(r.newlyExited); ok {
		return r.describeExit(change.As(event.ContainerExited), m), true
	}
	for m := range r.members(pod) {
		before, after := statusOf(&pod.Status, m.spec.Name), statusOf(&next.Status, m.spec.Name)
		if waiting := after.State.Waiting; waiting != nil && !ptr.Equal(waiting, before.State.Waiting) {
			return change.As(event.ContainerWaiting).Because("container %s is waiting: %s", m.spec.Name, cmp.Or(waiting.Message, waiting.Reason)), true
		}
		if after.Ready && !before.Ready || ptr.Deref(after.Started, false) && !ptr.Deref(before.Started, false) {
			return change.CausedBy(m.Run.StartEvent).Because("container %s passes its probe", m.spec.Name), true
		}
		if before.Ready && !after.Ready {
			return change.CausedBy(r.noteOn(m.Run, Readiness.failed())).Because("container %s fails its readiness probe", m.spec.Name), true
		}
	}
	overtaken := r.Ending != nil || r.anyMember(pod, func(m member) bool { return m.Starting != nil })
	return change.Because("the node brought the status up to date"), !overtaken
}

func (r *reporter) describeEnd(change loop.Change, next *corev1.Pod) loop.Change {
	if change = change.As(event.PodFailed); next.Status.Phase == corev1.PodSucceeded {
		change = change.As(event.PodSucceeded)
	}
	if r.Eviction != "" {
		return change.As(event.PodEvicted).CausedBy(0).Because("%s", r.Eviction)
	}
	if r.Expired {
		return change.CausedBy(r.Pod.Marks.Spec).Because("it ran for longer than activeDeadlineSeconds")
	}
	m, ok := r.decisive(next)
	switch {
	case ok && r.newlyExited(m):
		return r.describeExit(change, m)
	case ok && !r.Ending.Deleted:
		return change.CausedBy(m.Run.ExitEvent).Because("container %s exited with code %d, and the rest have stopped", m.spec.Name, m.Run.Exit.ExitCode)
	}
	return change.Because("none of its containers is running")
}

// describeExit gives a cause to an exit that was asked for, or that ended a job well. Any other is a surprise.
func (r *reporter) describeExit(change loop.Change, m member) loop.Change {
	run, name := m.Run, m.spec.Name
	switch exit := run.Exit; {
	case exit.Reason == reasonLost:
		return change.CausedBy(0).Because("container %s is gone, as after a restart of the machine", name)
	case exit.Reason == reasonStartError:
		return change.CausedBy(run.Cause).Because("container %s could not start: %s", name, exit.Message)
	case run.Failed != nil:
		return change.CausedBy(r.noteOn(run, run.Failed.Note)).Because("container %s %s, and was stopped", name, run.Failed.What)
	case run.Stop != nil && run.Stop.Killed && exit.ExitCode == core.ExitKilled:
		return change.CausedBy(run.Stop.Cause).Because("container %s did not exit on SIGTERM within its grace period, and was killed", name)
	case run.Stop != nil:
		return change.CausedBy(run.Stop.Cause).Because("container %s was stopped, and exited with code %d", name, exit.ExitCode)
	case exit.ExitCode == 0 && !m.restarts(r.Pod.Object):
		return change.CausedBy(cmp.Or(run.StartEvent, run.Cause)).Because("container %s completed", name)
	case exit.Reason == "OOMKilled":
		return change.CausedBy(0).Because("container %s ran out of memory, and was killed", name)
	default:
		return change.CausedBy(0).Because("container %s exited with code %d", name, exit.ExitCode)
	}
}

func (r *reporter) describeReadiness(change loop.Change, next *corev1.Pod) loop.Change {
	pod := r.Pod.Object
	if !core.PodReady(next) {
		change = change.As(event.PodNotReady)
		if m, ok := r.first(func(m member) bool { return m.serves() && m.running() && !m.ready() }); ok {
			return change.CausedBy(cmp.Or(r.Pod.Marks.Deleting, r.noteOn(m.Run, Readiness.failed()))).
				Because("container %s fails its readiness probe", m.spec.Name)
		}
		return change.CausedBy(r.Pod.Version).Because("%s", core.PodCondition(&next.Status, corev1.PodReady).Message)
	}
	change = change.As(event.PodReady)
	m, ok := r.first(func(m member) bool { return m.serves() && !statusOf(&pod.Status, m.spec.Name).Ready })
	switch was := core.PodCondition(&pod.Status, corev1.PodReady); {
	case !ok && was != nil && was.Reason == core.ReasonNodeLost:
		return change.CausedBy(r.Pod.Marks.Ready).Because("its node is back, and its containers are still ready")
	case !ok:
		return change.CausedBy(r.Pod.Version).Because("its containers are ready, and no readiness gate is closed")
	case r.newlyStarted(m):
		return change.CausedBy(m.Run.Cause).Because("%s, and is ready", m.startWords())
	case m.Run.WasReady:
		return change.CausedBy(r.Pod.Marks.Ready).Because("container %s passes its readiness probe again", m.spec.Name)
	}
	return change.CausedBy(m.Run.StartEvent).Because("container %s passes its probes", m.spec.Name)
}

func (m member) startWords() string {
	if m.Run.Attempt == 0 {
		return fmt.Sprintf("container %s started", m.spec.Name)
	}
	return fmt.Sprintf("container %s started again (restart %d)", m.spec.Name, m.Run.Attempt)
}

// noteOn finds the latest note that begins with some words, if it was made during a run.
// An early one comes before the event that tells of the start, so it counts from what called for that.
func (r *reporter) noteOn(run *Run, opening string) event.Seq {
	if note, ok := r.Pod.NoteSaying(opening); ok && note.Seq > cmp.Or(run.Cause, run.StartEvent) {
		return note.Seq
	}
	return 0
}

// notices are the lines of `kubectl describe` that ride on a change of status.
func (r *reporter) notices(next *corev1.Pod) (notices []event.Notice) {
	if r.Rejection != nil {
		return []event.Notice{warning(r.Rejection.Reason, "%s", r.Rejection.Message)}
	}
	if next.Status.Reason == reasonEvicted {
		notices = append(notices, warning(reasonEvicted, "%s", r.Eviction))
	}
	if next.Status.Reason == reasonExpired {
		notices = append(notices, notice(reasonExpired, messageExpired))
	}
	for m := range r.members(next) {
		if r.newlyStarted(m) {
			notices = slices.Concat(notices, m.startNotices(r.Now))
		}
		if !r.newlyExited(m) {
			continue
		}
		if stop := m.Run.Stop; stop != nil {
			notices = append(notices, m.notice("Killing", "%s", stop.Message))
		}
		if waiting := r.waiting(m); waiting != nil && waiting.Reason == reasonCrashLoop {
			notices = append(notices, m.warning("BackOff", "Back-off restarting failed container %s in pod %s", m.spec.Name, podLabel(next)))
		}
	}
	return notices
}
