package deployment_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/event"
)

// trial interleaves users, pods and reactors at random.
type trial struct {
	world
	random *rand.Rand
	// surge and unavailable are the strategy's limits, unless it recreates.
	surge, unavailable int
	recreates          bool
	minReady           time.Duration
	// rough trials also scale, pause and break things, under which only convergence and causes are promised.
	rough   bool
	applies map[event.Seq]bool
}

func TestRandomRollouts(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			tr := newTrial(t, seed)
			start := tr.View.Seq()
			for range 150 {
				tr.step()
			}
			tr.finish()
			tr.checkCauses(start)
		})
	}
}

func newTrial(t *testing.T, seed uint64) *trial {
	random := rand.New(rand.NewPCG(seed, 0))
	tr := &trial{
		random: random, surge: random.IntN(4), recreates: random.IntN(5) == 0, rough: seed%2 == 1,
		minReady: time.Duration(random.IntN(2)) * 3 * time.Second, applies: map[event.Seq]bool{},
	}
	tr.unavailable = max(random.IntN(3), 1-tr.surge)
	strategy := rolling(strconv.Itoa(tr.surge), strconv.Itoa(tr.unavailable))
	if tr.recreates {
		strategy = recreate
	}
	tr.world = running(t, strategy, replicas(1+random.Int32N(7)), history(random.Int32N(3)), func(d *appsv1.Deployment) {
		d.Spec.MinReadySeconds = int32(tr.minReady.Seconds())
	})
	tr.wait(tr.minReady)
	return tr
}

func (tr *trial) step() {
	switch n := tr.random.IntN(100); {
	case n < 60 && tr.Due() > 0:
		_, before, _ := tr.census()
		tr.Step(tr.random.IntN(tr.Due()))
		tr.checkBounds(before)
	case n < 88:
		tr.movePod()
	case n < 92:
		tr.Advance(2 * time.Second)
	case n < 96:
		tr.revise([]string{"v1", "v2", "v3", broken}[tr.random.IntN(4)])
	case tr.rough:
		tr.meddle()
	}
}

func (tr *trial) revise(name string) {
	if tr.deployment().Spec.Template.Spec.Containers[0].Image != name {
		tr.applies[tr.apply(image(name))] = true
	}
}

func (tr *trial) anyPod() *corev1.Pod {
	if pods := tr.Pods(); len(pods) > 0 {
		return pods[tr.random.IntN(len(pods))]
	}
	return nil
}

func (tr *trial) movePod() {
	switch pod := tr.anyPod(); {
	case pod == nil:
	case pod.DeletionTimestamp != nil:
		tr.Remove(pod)
	case pod.Status.Phase == corev1.PodPending:
		tr.SetReady(pod, pod.Spec.Containers[0].Image != broken)
	}
}

func (tr *trial) meddle() {
	switch pod := tr.anyPod(); tr.random.IntN(4) {
	case 0, 1:
		tr.apply(replicas(tr.random.Int32N(9)))
	case 2:
		tr.apply(paused(!tr.deployment().Spec.Paused))
	default:
		if pod != nil {
			tr.Delete(pod)
		}
	}
}

// census counts the pods that are not terminating, those of them that are available, and the images of all pods.
func (tr *trial) census() (live, available, images int) {
	seen := map[string]bool{}
	for pod := range view.List(tr.View, core.Pods, "") {
		seen[pod.Object.Spec.Containers[0].Image] = true
		if pod.Object.DeletionTimestamp != nil {
			continue
		}
		live++
		if core.PodReady(pod.Object) && tr.Now.Sub(pod.Object.Status.Conditions[0].LastTransitionTime.Time) >= tr.minReady {
			available++
		}
	}
	return live, available, len(seen)
}

func (tr *trial) checkBounds(availableBefore int) {
	live, available, images := tr.census()
	wanted := int(*tr.deployment().Spec.Replicas)
	switch {
	case tr.recreates:
		if images > 1 {
			tr.t.Fatalf("pods of %d images exist at once\n%s", images, tr.story())
		}
	case tr.rough:
	case live > wanted+tr.surge:
		tr.t.Fatalf("%d pods for %d replicas and a surge of %d\n%s", live, wanted, tr.surge, tr.story())
	case available < min(availableBefore, wanted-tr.unavailable):
		tr.t.Fatalf("%d of %d are available, and only %d may not be\n%s", available, wanted, tr.unavailable, tr.story())
	}
}

// finish asks for a template that works, and expects exactly that to run, and then silence.
func (tr *trial) finish() {
	tr.revise("last")
	tr.apply(paused(false))
	for range 20 {
		tr.wait(tr.minReady)
	}
	d := tr.deployment()
	live, available, images := tr.census()
	if n := *d.Spec.Replicas; live != int(n) || available != live || images > 1 || d.Status.UpdatedReplicas != n || d.Status.AvailableReplicas != n {
		tr.t.Fatalf("%d pods of %d images for %d replicas; the status is %+v\n%s", live, images, n, d.Status, tr.story())
	}
	tr.wantCondition(appsv1.DeploymentProgressing, "True NewReplicaSetAvailable")
	quiet := tr.View.Seq()
	tr.wait(24 * time.Hour)
	if tr.View.Seq() != quiet || len(tr.sets()) > 1+int(*d.Spec.RevisionHistoryLimit) {
		tr.t.Fatalf("a day later there are %d more events, and %d sets", len(tr.Since(quiet)), len(tr.sets()))
	}
}

func (tr *trial) checkCauses(start event.Seq) {
	open := false
	for _, e := range tr.Since(start) {
		fault := ""
		switch started, completed := e.Type == event.TypePrefix+event.RolloutStarted, e.Type == event.TypePrefix+event.RolloutCompleted; {
		case e.Actor != looptest.User && (e.Cause == 0 || e.Data.Reason == ""):
			fault = "has no cause or no reason"
		case e.Root <= start:
			fault = "is blamed on the first rollout"
		case (started || completed || !tr.rough) && !tr.applies[e.Root]:
			fault = "has a root that is no change of template"
		case completed && !open:
			fault = "completes a rollout that is not under way"
		case started || completed:
			open = started
		}
		if fault != "" {
			tr.t.Fatalf("event %d %s\n%s", e.ID, fault, tr.story())
		}
	}
	if open {
		tr.t.Fatalf("the last rollout never completed\n%s", tr.story())
	}
}

func (tr *trial) story() string {
	var text []byte
	for _, e := range tr.Log {
		text = fmt.Appendf(text, "%d (cause %d, root %d) %s %s: %s\n", e.ID, e.Cause, e.Root, e.Type, e.Subject.Name, e.Data.Reason)
	}
	return string(text)
}
