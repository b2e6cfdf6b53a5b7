package deployment_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"wake/schemas/event"
)

// steps are the resizings after seq, as `kubectl describe` shows them, in short.
func (w world) steps(seq event.Seq) string {
	var steps []string
	for _, e := range w.Since(seq) {
		for _, notice := range e.Data.Notices {
			if words := strings.Fields(notice.Message); notice.Reason == "ScalingReplicaSet" && notice.Regarding.Kind == "Deployment" {
				steps = append(steps, words[1]+":"+words[len(words)-1])
			}
		}
	}
	return strings.Join(steps, " ")
}

func TestTheStepsOfARollout(t *testing.T) {
	for name, c := range map[string]struct {
		strategy edit
		want     string
	}{
		"by default":                 {func(*appsv1.Deployment) {}, "up:1 down:2 up:2 down:1 up:3 down:0"},
		"without surge":              {rolling("0", "1"), "down:2 up:1 down:1 up:2 down:0 up:3"},
		"with both":                  {rolling("1", "1"), "up:1 down:2 up:2 down:0 up:3"},
		"all at once":                {rolling("100%", "0"), "up:3 down:0"},
		"with limits that round off": {rolling("0", "10%"), "down:2 up:1 down:1 up:2 down:0 up:3"},
		"with the largest surge":     {rolling(strconv.Itoa(math.MaxInt32), "0"), "up:3 down:0"},
		"by recreating":              {recreate, "down:0 up:3"},
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t, c.strategy)
			applied := w.apply(image("v2"))
			w.run()
			if got := w.steps(applied); got != c.want {
				t.Errorf("the steps are %q, want %q", got, c.want)
			}
			w.wantSets("v1#1=0 v2#2=3")
			w.wantRoots(event.RolloutStarted, applied, roots{applied: 1})
			w.wantRoots(event.RolloutCompleted, applied, roots{applied: 1})
			if i := slices.IndexFunc(w.Since(applied), func(e *event.Event) bool { return e.Root != applied }); i >= 0 {
				t.Errorf("%+v does not have the apply as its root", w.Since(applied)[i])
			}
		})
	}
}

func TestOldPodsThatAreNotAvailableDoNotHoldUpARollout(t *testing.T) {
	w := running(t, rolling("1", "0"))
	w.apply(image(broken))
	w.run()
	w.wantSets("v1#1=3 bad#2=1")
	w.apply(image("v3"))
	w.Settle()
	w.wantSets("v1#1=3 bad#2=0 v3#3=1")
	w.run()
	w.wantSets("v1#1=0 bad#2=0 v3#3=3")
}

func TestARolloutWaitsForMinReadySeconds(t *testing.T) {
	w := running(t, replicas(1))
	w.apply(image("v2"), func(d *appsv1.Deployment) { d.Spec.MinReadySeconds = 5 })
	w.run()
	w.wantSets("v1#1=1 v2#2=1")
	w.Advance(5 * time.Second)
	w.run()
	w.wantSets("v1#1=0 v2#2=1")
}

func TestRecreateWaitsForTheLastOldPod(t *testing.T) {
	w := running(t, recreate, replicas(2))
	w.apply(image("v2"))
	w.Settle()
	w.Remove(w.Pods()[0])
	w.apply(paused(true))
	w.Settle()
	w.wantSets("v1#1=0 v2#2=0")
	w.apply(paused(false))
	w.Settle()
	w.wantSets("v1#1=0 v2#2=0")
	w.Remove(w.Pods()[0])
	w.Settle()
	w.wantSets("v1#1=0 v2#2=2")
}

func TestAScaleIsSharedOutAmongTheSetsOfAStuckRollout(t *testing.T) {
	for wanted, want := range map[int32]string{
		10: "v1#1=8 bad#2=5",
		15: "v1#1=11 bad#2=7",
		11: "v1#1=9 bad#2=5",
		5:  "v1#1=3 bad#2=5", // 5 and 3, and then the rollout uses the room that maxUnavailable leaves it
		0:  "v1#1=0 bad#2=0",
	} {
		t.Run(strconv.Itoa(int(wanted)), func(t *testing.T) {
			w := running(t, replicas(10), rolling("3", "2"))
			w.apply(image(broken))
			w.run()
			w.apply(replicas(wanted))
			w.run()
			w.wantSets(want)
		})
	}
}

func TestAPauseHoldsATemplateBackButNotAScale(t *testing.T) {
	w := running(t)
	w.apply(paused(true))
	revised := w.apply(image("v2"))
	scaled := w.apply(replicas(4))
	w.run()
	w.wantSets("v1#1=4")
	w.wantCondition(appsv1.DeploymentProgressing, "Unknown DeploymentPaused")
	w.apply(paused(false))
	w.run()
	w.wantSets("v1#1=0 v2#2=4")
	w.wantRoots(podCreated, revised, roots{scaled: 1, revised: 4})
	w.wantRoots(event.RolloutCompleted, revised, roots{revised: 1})
}

func TestAScaleThatWasATypoCanBeCalledOff(t *testing.T) {
	w := running(t)
	mistyped := w.apply(replicas(40_000))
	for len(w.Pods()) < 20 {
		w.Step(0)
	}
	w.apply(replicas(4))
	w.run()
	w.wantSets("v1#1=4")
	if made := len(w.Typed(podCreated, mistyped)); made > 200 {
		t.Errorf("%d pods were made", made)
	}
}
