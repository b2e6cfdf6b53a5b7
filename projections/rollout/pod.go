package rollout

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/event"
	"wake/schemas/report"
)

// life follows one pod through its stages.
type life struct {
	report.RolloutPod
	isNew bool
	// stage is what the pod has been waiting for since then. It is empty while the pod serves, and once it is gone.
	stage report.RolloutStage
	since time.Time

	readyAt  time.Time
	deleting event.Seq
	// started holds the containers that have run, by field path.
	started []string
}

// follow gives the lives of the pods that facts tell of, in order of appearance.
func follow(facts []fact, now time.Time) []*life {
	var lives []*life
	byUID, byEvent := map[types.UID]*life{}, map[event.Seq]*life{}
	for _, f := range facts {
		l := byUID[f.uid]
		switch {
		case isSlice(f.Subject) && byEvent[f.Cause] != nil:
			byEvent[f.Cause].routed(f)
			continue
		case l != nil:
		case is(f.Type, "Pod"+event.Created):
			l = &life{isNew: true, stage: report.StageScheduling}
		case f.pod != nil && (f.pod.deleting || f.op == event.Delete):
			l = &life{}
		default:
			continue
		}
		if byUID[f.uid] == nil {
			l.RolloutPod, l.since = report.RolloutPod{Name: f.Subject.Name, UID: f.uid, Stages: []report.RolloutSpan{}}, f.Time
			lives, byUID[f.uid] = append(lives, l), l
		}
		byEvent[f.Event] = l
		l.apply(f)
	}
	for _, l := range lives {
		l.breakOff(now, "")
	}
	return lives
}

func rows(lives []*life) (made, deleted []report.RolloutPod) {
	made, deleted = []report.RolloutPod{}, []report.RolloutPod{}
	for _, l := range lives {
		if l.isNew {
			made = append(made, l.RolloutPod)
		} else {
			deleted = append(deleted, l.RolloutPod)
		}
	}
	return made, deleted
}

func (l *life) apply(f fact) {
	if f.pod != nil {
		l.Node = f.pod.node
	}
	starting := l.isNew && l.Ready == 0 && l.deleting == 0
	switch {
	case f.op == event.Note && starting:
		l.noted(f)
	case f.op == event.Note:
	case f.op == event.Delete && starting:
		l.Deleted = f.Event
		l.breakOff(f.Time, "")
	case f.op == event.Delete:
		l.Deleted = f.Event
		l.enter(f.Time, "")
	case f.pod.deleting && l.deleting == 0:
		l.deleting = f.Event
		l.breakOff(f.Time, report.StageStopping)
	case starting:
		l.progressed(f)
	}
}

// noted learns what a pod waits for, which nothing else tells until one of its containers starts.
func (l *life) noted(f fact) {
	switch {
	case l.stage == report.StageReadiness:
	case is(f.Type, "Pulling"):
		l.enter(f.Time, report.StagePull)
	case is(f.Type, "FailedCreatePodSandBox"):
		l.stage = report.StageNetwork
	}
}

func (l *life) progressed(f fact) {
	if l.stage == report.StageScheduling && f.pod.node != "" {
		l.enter(f.Time, report.StageSetup)
	}
	for _, start := range f.pod.starts {
		if !slices.Contains(l.started, start.fieldPath) {
			l.started = append(l.started, start.fieldPath)
			l.ran(start, f)
		}
	}
	if (f.pod.running || f.pod.ready) && l.stage != report.StageReadiness {
		if l.stage == report.StageSetup { // with no timing, all that came before the start counts as part of it
			l.stage = report.StageStart
		}
		l.enter(f.Time, report.StageReadiness)
	}
	if f.pod.ready {
		l.Ready, l.readyAt = f.Event, f.Time
		l.enter(f.Time, "")
	}
}

// ran lays the steps of a container's start out backwards from the event that reported it.
func (l *life) ran(start containerStart, f fact) {
	steps := []report.TimeSpent{
		{Stage: report.StagePull, Micros: start.Pull}, {Stage: report.StageCreate, Micros: start.Create},
		{Stage: report.StageNetwork, Micros: start.Network}, {Stage: report.StageStart, Micros: start.Start},
	}
	if l.stage == report.StageReadiness { // another container came after all
		l.stage = report.StageStart
	}
	ago := start.Pull + start.Create + start.Network + start.Start + start.Running
	at := func() time.Time { return f.Time.Add(-max(ago, 0).Duration()) }
	for _, step := range steps {
		l.enter(at(), step.Stage)
		ago -= step.Micros
	}
	switch {
	case start.isInit():
		l.enter(at(), report.StageInit)
	case f.pod.running:
		l.enter(at(), report.StageReadiness)
	}
}

// routed takes a change to an EndpointSlice that one of the pod's events caused.
func (l *life) routed(f fact) {
	switch {
	case f.Cause == l.Ready && l.deleting == 0:
		l.stage = report.StageRouting
		l.enter(f.Time, "")
	case f.Cause == l.deleting && l.Deleted == 0:
		l.stage = report.StageDraining
		l.enter(f.Time, report.StageStopping)
	}
}

// enter ends the current stage at a time, or at once if that has passed, and begins the next.
func (l *life) enter(at time.Time, next report.RolloutStage) {
	at = later(at, l.since)
	switch last := len(l.Stages) - 1; {
	case l.stage == "" || at.Equal(l.since):
	case last >= 0 && l.Stages[last].Stage == l.stage && l.Stages[last].End.Equal(l.since):
		l.Stages[last].End = at
	default:
		l.Stages = append(l.Stages, report.RolloutSpan{Stage: l.stage, Start: l.since, End: at})
	}
	l.stage, l.since = next, at
}

// breakOff is enter, for a stage that the pod did not get through.
func (l *life) breakOff(at time.Time, next report.RolloutStage) {
	stage := l.stage
	l.enter(at, next)
	if last := len(l.Stages) - 1; last >= 0 && l.Stages[last].Stage == stage {
		l.Stages[last].Unfinished = true
	}
}
