package lifecycle

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/schemas/core"
)

// minGrace is the least time between SIGTERM and SIGKILL, however little of the grace period is left.
const minGrace = 2 * time.Second

func seconds(n int64) time.Duration { return time.Duration(min(n, math.MaxInt32)) * time.Second }

// grace gives the pod's grace period, unless another is set.
func grace(pod *corev1.Pod, other *int64) time.Duration {
	return seconds(ptr.Deref(cmp.Or(other, pod.Spec.TerminationGracePeriodSeconds), corev1.DefaultTerminationGracePeriodSeconds))
}

// ending gives a new Ending if the pod has begun to end, or has to end sooner than it was going to.
func (p *planner) ending() *Ending {
	pod := p.Pod.Object
	next := Ending{Since: p.Now, Grace: grace(pod, nil)}
	switch {
	case p.Gone:
		next.Deleted, next.Grace = true, 0
	case pod.DeletionTimestamp != nil:
		next.Deleted, next.Cause, next.Grace = true, p.Pod.Marks.Deleting, grace(pod, pod.DeletionGracePeriodSeconds)
	case p.Ending != nil:
		return nil
	case p.Rejection != nil, core.PodFinished(pod):
		next.Cause = p.Pod.Version
	case p.Eviction != "":
	case p.over():
		m, _ := p.decisive(pod)
		next.Cause = cmp.Or(m.Run.ExitEvent, m.Run.StartEvent, m.Run.Cause)
	case pod.Spec.ActiveDeadlineSeconds != nil && p.reached(p.Since.Add(seconds(*pod.Spec.ActiveDeadlineSeconds))):
		next.Expired, next.Cause = true, p.Pod.Marks.Spec
	default:
		return nil
	}
	if p.Eviction != "" {
		next.Grace = 0
	}
	next.Deadline = p.Now.Add(next.Grace)
	if last := p.Ending; last != nil {
		if last.Deleted && next.Grace >= last.Grace {
			return nil
		}
		next.Since, next.Deadline = last.Since, earlier(last.Deadline, next.Deadline)
	}
	return &next
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// over reports whether only sidecars and ephemeral containers have anything left to do.
func (p *planner) over() bool {
	pod := p.Pod.Object
	spent := func(m member) bool { return m.exited() && !m.restarts(pod) }
	return p.anyMember(pod, func(m member) bool { return m.role == initRole && spent(m) && !m.succeeded() }) ||
		!p.anyMember(pod, func(m member) bool { return m.role == mainRole && !spent(m) })
}

// decisive finds the exit that settles how a pod ends: the first failure, or else the last success.
// Sidecars and ephemeral containers do not count.
func (s *State) decisive(pod *corev1.Pod) (last member, found bool) {
	for m := range s.members(pod) {
		if m.role == sidecarRole || m.role == ephemeralRole || !m.exited() {
			continue
		}
		if !m.succeeded() {
			return m, true
		}
		if m.role == mainRole && (!found || !m.Run.Exit.FinishedAt.Before(&last.Run.Exit.FinishedAt)) {
			last, found = m, true
		}
	}
	return last, found
}

// condemned gives a Stop if a container has to go while its pod lives on.
func (p *planner) condemned(m member) *Stop {
	pod := p.Pod.Object
	if failure := m.Run.Failed; failure != nil {
		message := fmt.Sprintf("Container %s %s", m.spec.Name, failure.What)
		if m.role == sidecarRole || pod.Spec.RestartPolicy != corev1.RestartPolicyNever {
			message += ", will be restarted"
		}
		return &Stop{Message: message, Deadline: p.Now.Add(grace(pod, failure.Grace))}
	}
	if m.serves() && m.imageChanged() {
		message := fmt.Sprintf("Container %s definition changed, will be restarted", m.spec.Name)
		return &Stop{Message: message, Cause: p.Pod.Marks.Spec, Replace: true, Deadline: p.Now.Add(grace(pod, nil))}
	}
	return nil
}

// planEnd stops everything, sidecars last and in reverse, and then clears up.
func (p *planner) planEnd() {
	pod := p.Pod.Object
	if p.stopped(pod) {
		if p.disposable() && !p.Volumes.Busy && !p.Sandbox.Busy && p.due(p.TearDown) {
			p.do(Action{Verb: TearDown})
		}
		return
	}
	if !p.Gone {
		p.planVolumes() // a token may run out during a long grace period
	}
	drained := !p.anyMember(pod, member.running) || p.drained()
	othersRun := p.anyMember(pod, func(m member) bool { return m.role != sidecarRole && m.running() })
	for _, m := range slices.Backward(slices.Collect(p.members(pod))) {
		if m.Starting != nil && !m.Starting.Aborted {
			p.do(Action{Verb: AbortStart, Container: m.spec.Name})
		}
		if !m.running() {
			continue
		}
		if m.Run.Stop != nil {
			p.planStop(m, m.role != sidecarRole || !othersRun)
		} else if drained {
			stop := &Stop{Message: "Stopping container " + m.spec.Name, Cause: p.Ending.Cause, Deadline: p.Ending.Deadline}
			p.do(Action{Verb: BeginStop, Container: m.spec.Name, Stop: stop})
		}
		othersRun = true
	}
}

// planStop takes a container through preStop, its stop signal and SIGKILL. The signal waits for the hook, and for the
// container's turn, but not beyond the deadline.
func (p *planner) planStop(m member, itsTurn bool) {
	stop, deadline := m.Run.Stop, m.Run.Stop.Deadline
	if p.Ending != nil {
		deadline = earlier(deadline, p.Ending.Deadline)
	}
	hooked := m.spec.Lifecycle == nil || m.spec.Lifecycle.PreStop == nil || stop.PreStop.Done
	switch {
	case stop.Killed:
	case !stop.SignalledAt.IsZero():
		if p.reached(deadline) && p.reached(stop.SignalledAt.Add(minGrace)) {
			p.do(Action{Verb: Kill, Container: m.spec.Name})
		}
	case hooked && itsTurn, p.reached(deadline):
		p.do(Action{Verb: Terminate, Container: m.spec.Name})
	case !hooked && !stop.PreStop.Busy:
		p.do(Action{Verb: PreStop, Container: m.spec.Name})
	}
}
