package lifecycle

import (
	"maps"
	"slices"
	"time"

	"wake/schemas/core"
	"wake/schemas/event"
)

// Verb is what an action does.
type Verb string

// The verbs. End and BeginStop change only the State.
const (
	SyncVolumes  Verb = "sync volumes"
	BuildSandbox Verb = "build sandbox"
	Start        Verb = "start"
	AbortStart   Verb = "abort start of"
	PostStart    Verb = "postStart"
	Watch        Verb = "probe"
	End          Verb = "end"
	Drain        Verb = "drain"
	BeginStop    Verb = "stop"
	PreStop      Verb = "preStop"
	Terminate    Verb = "terminate"
	Kill         Verb = "kill"
	Discard      Verb = "discard"
	TearDown     Verb = "tear down"
)

// Action is one thing to do for a pod.
type Action struct {
	Verb      Verb
	Container string
	ID        string    // of the container to Discard
	Probe     Probe     // to Watch
	Routed    event.Seq // what every node must have applied, for Drain
	Stop      *Stop     // for BeginStop
	Ending    *Ending   // for End
}

// Plan gives the actions that are due, and when to plan again if nothing else happens; a zero time means never.
// Once they are begun, more may be due at once.
func Plan(in Input, s *State) ([]Action, time.Time) {
	p := &planner{Input: in, State: s, alarm: alarm{now: in.Now}}
	switch ending := p.ending(); {
	case ending != nil:
		p.do(Action{Verb: End, Ending: ending})
	case s.Ending != nil:
		p.planEnd()
	default:
		p.planLife()
	}
	p.planDiscards()
	return p.actions, p.wake
}

type planner struct {
	Input
	*State
	alarm
	actions []Action
}

func (p *planner) do(action Action) { p.actions = append(p.actions, action) }

// alarm remembers the earliest of the moments that were asked about and are still to come.
type alarm struct{ now, wake time.Time }

func (a *alarm) reached(moment time.Time) bool {
	if !a.now.Before(moment) {
		return true
	}
	if a.wake.IsZero() || moment.Before(a.wake) {
		a.wake = moment
	}
	return false
}

func (p *planner) due(job Job) bool { return !job.Busy && !job.Done && p.reached(job.RetryAt) }

func (p *planner) planLife() {
	p.planVolumes()
	// A container that is being created belongs to the sandbox that failed, and has to give up first.
	if p.Volumes.Done && !p.anyMember(p.Pod.Object, member.active) && p.due(p.Sandbox.Job) {
		p.do(Action{Verb: BuildSandbox})
	}
	p.planStarts()
	for m := range p.members(p.Pod.Object) {
		if m.Starting != nil && !m.Starting.Aborted && m.Starting.Image != m.spec.Image {
			p.do(Action{Verb: AbortStart, Container: m.spec.Name})
		}
		if !m.running() {
			continue
		}
		if m.Run.Stop != nil {
			p.planStop(m, true)
		} else if stop := p.condemned(m); stop != nil {
			p.do(Action{Verb: BeginStop, Container: m.spec.Name, Stop: stop})
		} else {
			p.planChecks(m)
		}
	}
}

func (p *planner) planVolumes() {
	v, pod := p.Volumes, p.Pod.Object
	if v.Busy {
		return
	}
	changed := v.Pod == nil || v.Sources != p.sources() ||
		!maps.Equal(v.Pod.Labels, pod.Labels) || !maps.Equal(v.Pod.Annotations, pod.Annotations)
	if changed || !v.RetryAt.IsZero() && p.reached(v.RetryAt) {
		p.do(Action{Verb: SyncVolumes})
	}
}

// planChecks runs the postStart hook, then the startup probe, then the other two.
func (p *planner) planChecks(m member) {
	if !m.Run.PostStart.Done {
		if !m.Run.PostStart.Busy && m.Run.Failed == nil {
			p.do(Action{Verb: PostStart, Container: m.spec.Name})
		}
		return
	}
	due := []Probe{Startup}
	if m.started() {
		due = []Probe{Liveness, Readiness}
	}
	for _, probe := range due {
		if probe.Of(m.spec) != nil && !m.Run.Probing[probe] {
			p.do(Action{Verb: Watch, Container: m.spec.Name, Probe: probe})
		}
	}
}

// planDiscards keeps an exited container until the log has its exit, since nothing else would survive a crash.
func (p *planner) planDiscards() {
	needed := map[string]bool{}
	for _, c := range p.Containers {
		if run := c.Run; run != nil {
			needed[run.ID] = run.Exit == nil || run.ExitEvent == 0 && !p.disposable()
		}
	}
	for _, id := range slices.Sorted(maps.Keys(p.Held)) {
		if !needed[id] && p.due(*p.Held[id]) {
			p.do(Action{Verb: Discard, ID: id})
		}
	}
}

// disposable reports whether the pod's status is past changing, or its space is needed too badly to wait for that.
func (p *planner) disposable() bool {
	return p.Gone || core.PodFinished(p.Pod.Object) || p.Eviction != ""
}
