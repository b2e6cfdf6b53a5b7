package lifecycle

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Probe is one of a container's three probes.
type Probe int

// The probes.
const (
	Startup Probe = iota
	Liveness
	Readiness
	probes
)

func (p Probe) String() string { return [probes]string{"Startup", "Liveness", "Readiness"}[p] }

// failed is how a note of the probe's failure begins.
func (p Probe) failed() string { return p.String() + " probe failed" }

// Of gives the probe's definition in a container, or nil.
func (p Probe) Of(c *corev1.Container) *corev1.Probe {
	return [probes]*corev1.Probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe}[p]
}

// Verdict is where a probe stands after a try.
type Verdict struct {
	Passing bool
	// Failure is why the try failed, if it did.
	Failure string
	// Exhausted means that failureThreshold tries in a row have failed.
	Exhausted bool
}

// Probed takes a verdict on a container's current run, and reports whether that probe should go on.
func (s *State) Probed(in Input, name string, probe Probe, verdict Verdict) (again bool) {
	m := s.member(in.Pod.Object, name)
	// A container that is on its way out is expected to fail, and only its readiness still matters.
	if leaving := m.Run.Stop != nil || s.Ending != nil; leaving && probe != Readiness {
		return false
	} else if verdict.Failure != "" && !leaving {
		s.note(m.warning(noteUnhealthy, "%s: %s", probe.failed(), verdict.Failure))
	}
	m.Run.Passing[probe] = verdict.Passing
	if probe != Readiness && verdict.Exhausted {
		what := "failed " + strings.ToLower(probe.String()) + " probe"
		m.Run.Failed = &Failure{What: what, Note: probe.failed(), Grace: probe.Of(m.spec).TerminationGracePeriodSeconds}
		return false
	}
	return probe != Startup || !verdict.Passing
}
