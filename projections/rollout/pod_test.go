package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"wake/schemas/event"
	"wake/schemas/report"
)

func ms(n int) time.Time { return time.UnixMilli(int64(n)) }

// at is an event of one pod. Its sequence is its time in milliseconds.
func at(n int, eventType string, op event.Op, pod *podFact) fact {
	step := report.RolloutStep{Event: event.Seq(n), Time: ms(n), Type: event.TypePrefix + eventType, Subject: event.Subject{Resource: "pods", Name: "p"}}
	return fact{RolloutStep: step, op: op, uid: "u", pod: pod}
}

func put(n int, pod podFact) fact  { return at(n, "PodUpdated", event.Put, &pod) }
func note(n int, what string) fact { return at(n, what, event.Note, nil) }

func endpoint(n int, cause event.Seq) fact {
	return fact{RolloutStep: report.RolloutStep{Time: ms(n), Cause: cause, Subject: event.Subject{Resource: "endpointslices.discovery.k8s.io"}}}
}

func started(fieldPath string, pull, create, network, start, running event.Micros) []containerStart {
	return []containerStart{{event.Timing{Pull: pull * 1000, Create: create * 1000, Network: network * 1000, Start: start * 1000, Running: running * 1000}, fieldPath}}
}

func TestAPodsLifeIsLaidOutInStages(t *testing.T) {
	created, bound, gone := at(0, "PodCreated", event.Put, &podFact{}), put(5, podFact{node: "n"}), at(90, "PodDeleted", event.Delete, &podFact{deleting: true})
	for want, facts := range map[string][]fact{
		"scheduling 100…": {created},
		"scheduling 5, setup 5, pull 1, create 9, network 20, start 7, readiness 3, routing 2": {
			created, bound, put(50, podFact{running: true, ready: true, starts: started("a", 1, 9, 20, 7, 3)}), endpoint(52, 50)},
		"scheduling 5, setup 2, pull 59, create 2, start 2, readiness 20": { // the note of a pull comes a little after its beginning
			created, bound, note(7, "Pulling"), put(71, podFact{running: true, starts: started("a", 60, 2, 0, 2, 1)}), put(90, podFact{running: true, ready: true})},
		"scheduling 5, start 5, init 30, start 10, readiness 50…": { // a restart is part of the wait for readiness
			created, bound, put(10, podFact{starts: started("spec.initContainers{i}", 0, 0, 0, 5, 0)}),
			put(50, podFact{running: true, starts: started("a", 0, 0, 0, 10, 0)}), put(80, podFact{running: true, starts: started("a", 1, 1, 1, 1, 1)})},
		"scheduling 5, start 25":                       {created, bound, put(30, podFact{ready: true})},
		"scheduling 5, network 95…":                    {created, bound, note(9, "FailedCreatePodSandBox")},
		"scheduling 5, setup 1, pull 54…, stopping 30": {created, bound, note(6, "Pulling"), put(60, podFact{deleting: true}), gone},
		"draining 4, stopping 26":                      {put(60, podFact{deleting: true}), endpoint(64, 60), gone, endpoint(95, 90)},
	} {
		var got []string
		for _, span := range follow(facts, ms(100))[0].Stages {
			got = append(got, fmt.Sprint(span.Stage, " ", span.End.Sub(span.Start).Milliseconds(), map[bool]string{true: "…"}[span.Unfinished]))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("got  %s\nwant %s", strings.Join(got, ", "), want)
		}
	}
}

func TestTimeIsSharedOutByRankAndThenEqually(t *testing.T) {
	during := func(stage report.RolloutStage, from, to, rank int) wait {
		return wait{report.RolloutSpan{Stage: stage, Start: ms(from), End: ms(to)}, rank}
	}
	got := spent([]wait{
		during(report.StagePull, 10, 50, rankNewPod), during(report.StageStart, 30, 50, rankNewPod),
		during(report.StageStopping, 5, 60, rankOldPod), during(report.StagePaused, 40, 44, rankPaused), during(report.StageMinReady, 80, 500, rankMinReady),
	}, ms(0), ms(100))
	if want := "[{pull 28000} {other 25000} {minReadySeconds 20000} {stopping 15000} {start 8000} {paused 4000}]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
