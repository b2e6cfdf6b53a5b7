package deployment_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"wake/schemas/event"
)

// None of these is a rollout, and all that follows from each has it as its root.
func TestRepairsAndScalesAreNotRollouts(t *testing.T) {
	for name, story := range map[string]func(world) event.Seq{
		"a scale up":           func(w world) event.Seq { return w.apply(replicas(5)) },
		"a scale down":         func(w world) event.Seq { return w.apply(replicas(1)) },
		"a deleted pod":        func(w world) event.Seq { return w.Delete(w.Pods()[0]) },
		"a pod that falls ill": func(w world) event.Seq { return w.SetReady(w.Pods()[0], false) },
		"a deleted set":        func(w world) event.Seq { return w.Delete(w.sets()[1]) },
		"a scale from nothing": func(w world) event.Seq {
			w.apply(replicas(0))
			w.run()
			return w.apply(replicas(2))
		},
		"an old set that is scaled by hand": func(w world) event.Seq {
			rs := w.sets()[0]
			*rs.Spec.Replicas = 2
			return w.Put(rs)
		},
		"a pause and a resumption": func(w world) event.Seq {
			w.apply(paused(true))
			w.run()
			return w.apply(paused(false))
		},
	} {
		for strategyName, strategy := range map[string]edit{"rolling": rolling("1", "0"), "recreate": recreate} {
			t.Run(name+"/"+strategyName, func(t *testing.T) {
				w := running(t, strategy)
				w.rollOut("v2")
				start := w.View.Seq()
				root := story(w)
				w.run()
				for _, e := range w.Since(root) {
					if e.Root != root {
						t.Errorf("%s on %s (%s) has root %d, want %d", e.Type, e.Subject, e.Data.Reason, e.Root, root)
					}
				}
				w.wantRoots(event.RolloutStarted, start, roots{})
				w.wantRoots(event.RolloutCompleted, start, roots{})
				w.wantCondition(appsv1.DeploymentProgressing, "True NewReplicaSetAvailable")
				if d := w.deployment(); d.Status.UpdatedReplicas != *d.Spec.Replicas || len(w.Pods()) != int(*d.Spec.Replicas) {
					t.Errorf("there are %d pods, and the status is %+v", len(w.Pods()), d.Status)
				}
			})
		}
	}
}

func TestAnOverlappingScaleGetsOnlyItsOwnPods(t *testing.T) {
	for name, c := range map[string]struct {
		strategy         edit
		to               int32
		rollout, scaling int
	}{
		"up, while rolling":       {rolling("1", "0"), 5, 5, 2}, // its two are old ones, which the rollout then replaces
		"up, while recreating":    {recreate, 5, 3, 2},
		"down, while recreating":  {recreate, 2, 2, 0},
		"up, with a surge of all": {rolling("100%", "0"), 4, 3, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t, c.strategy)
			applied := w.apply(image("v2"))
			w.Step(0) // the rollout has taken its first step, and no ReplicaSet has seen it yet
			scaled := w.apply(replicas(c.to))
			w.run()
			want := roots{applied: c.rollout}
			if c.scaling > 0 {
				want[scaled] = c.scaling
			}
			w.wantRoots(podCreated, applied, want)
			w.wantRoots(event.RolloutCompleted, applied, roots{applied: 1})
		})
	}
}

func TestASurpriseThatUnblocksARolloutDoesNotTakeItOver(t *testing.T) {
	w := running(t, rolling("1", "0"))
	applied := w.apply(image("v2"))
	w.Settle()
	stuck := w.Pods()[3]
	w.SetReady(stuck, false)
	w.Settle()
	kicked := w.Delete(stuck)
	w.run()
	w.wantRoots(podCreated, applied, roots{applied: 3, kicked: 1})
	w.wantRoots(podDeleting, applied, roots{applied: 3, kicked: 1})
	w.wantRoots(event.RolloutCompleted, applied, roots{applied: 1})
}

func TestARolloutThatOvertakesAnotherOwnsWhatFollows(t *testing.T) {
	w := running(t, rolling("1", "0"))
	first := w.apply(image("v2"))
	w.Step(0)
	second := w.apply(image("v3"))
	w.run()
	w.wantRoots(podCreated, first, roots{first: 1, second: 3})
	w.wantRoots(event.RolloutStarted, first, roots{first: 1, second: 1})
	w.wantRoots(event.RolloutCompleted, first, roots{second: 1})
}

func TestARolloutThatIsPausedHalfWayCompletesOnce(t *testing.T) {
	w := running(t)
	applied := w.apply(image("v2"))
	w.Settle()
	w.apply(paused(true))
	w.run()
	w.wantSets("v1#1=3 v2#2=1")
	w.apply(paused(false))
	w.run()
	w.wantRoots(podCreated, applied, roots{applied: 3})
	w.wantRoots(event.RolloutCompleted, applied, roots{applied: 1})
}
