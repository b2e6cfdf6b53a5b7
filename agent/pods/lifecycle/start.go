package lifecycle

import (
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
)

// Back-off, for restarts and for pulls.
const (
	firstBackOff = 10 * time.Second
	maxBackOff   = 5 * time.Minute
	// longRun is how long a container must run for its earlier exits to be forgiven.
	longRun = 10 * time.Minute
)

// doubling gives first for one failure, and twice as much for each further one.
func doubling(first, most time.Duration, failures int) time.Duration {
	if failures <= 0 {
		return 0
	}
	return min(first<<min(failures-1, 16), most)
}

// FullName completes an image's name as a pod's status shows it: nginx is docker.io/library/nginx:latest.
func FullName(image string) string {
	if ref, err := reference.ParseDockerRef(image); err == nil {
		return ref.String()
	}
	return image
}

// planStarts starts one container at a time, in the order of the spec. The next main container waits for a start and
// its postStart hook, but not for one that has failed.
func (p *planner) planStarts() {
	if !p.Volumes.Done || !p.Sandbox.Pinned {
		return
	}
	var members []member
	for m := range p.members(p.Pod.Object) {
		if m.role != ephemeralRole {
			members = append(members, m)
		} else if p.Sandbox.Done && !p.Volumes.Busy && p.Volumes.Sources == p.sources() && p.startDue(m) {
			// It waits for no other, only for the volumes, of which it may be the first to mount one.
			p.do(Action{Verb: Start, Container: m.spec.Name})
		}
	}
	for i, m := range members {
		// Once a later container has run in this sandbox, this one has had its turn.
		passed := slices.ContainsFunc(members[i+1:], func(later member) bool { return later.Run != nil && !later.Run.Stale })
		if (m.role != initRole || !passed) && p.startDue(m) {
			p.do(Action{Verb: Start, Container: m.spec.Name})
			return
		}
		if passed {
			continue
		}
		if m.role != mainRole && !m.cleared() || m.Starting != nil || m.running() && !m.Run.PostStart.Done && m.Run.Failed == nil {
			return
		}
	}
}

func (p *planner) startDue(m member) bool {
	if m.active() || !p.Sandbox.Done && readsOwnAddress(m.spec) {
		return false
	}
	if m.exited() {
		// The exit is the restart's cause, so it goes on the log first.
		if !m.restarts(p.Pod.Object) || m.Run.ExitEvent == 0 && !p.CutOff {
			return false
		}
		if !p.reached(m.Run.Exit.FinishedAt.Add(m.backOff())) {
			return false
		}
	}
	setback := m.Setback
	return setback == nil || setback.Image != m.spec.Image || setback.Sources != p.sources() || p.reached(setback.RetryAt)
}

// readsOwnAddress finds the containers that cannot be created while the network is still being attached.
func readsOwnAddress(c *corev1.Container) bool {
	return slices.ContainsFunc(c.Env, func(env corev1.EnvVar) bool {
		return env.ValueFrom != nil && env.ValueFrom.FieldRef != nil && strings.HasPrefix(env.ValueFrom.FieldRef.FieldPath, "status.podIP")
	})
}

// restarts reports whether an exited container is to run again, if its pod goes on.
func (m member) restarts(pod *corev1.Pod) bool {
	policy := pod.Spec.RestartPolicy
	switch {
	case m.role == ephemeralRole:
		return false
	case m.role == sidecarRole, m.Run.Stop != nil && m.Run.Stop.Replace:
		return true
	case m.role == initRole && m.succeeded():
		return m.Run.Stale // a new sandbox is initialized anew
	case policy == corev1.RestartPolicyNever:
		return false
	case policy == corev1.RestartPolicyOnFailure:
		return !m.succeeded() || m.Run.Failed != nil
	}
	return true
}

// streak counts the short runs in a row before the one that has exited, unless they are forgiven.
func (m member) streak() int {
	run := m.Run
	lasted := run.Exit.FinishedAt.Sub(run.StartedAt)
	if run.Stale || lasted >= longRun && run.Exit.Reason != reasonStartError || m.imageChanged() {
		return 0
	}
	return run.Streak
}

// backOff is the pause between an exit and the restart: none at first, then 10 s, 20 s and so on.
func (m member) backOff() time.Duration { return doubling(firstBackOff, maxBackOff, m.streak()) }

func (m member) imageChanged() bool { return m.Run.Image != FullName(m.spec.Image) }
