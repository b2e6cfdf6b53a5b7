package deployment_test

import (
	"errors"
	"math"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"wake/reactors/loop"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

func deadline(seconds int32) edit {
	return func(d *appsv1.Deployment) { d.Spec.ProgressDeadlineSeconds = &seconds }
}

func (w world) wait(d time.Duration) {
	w.Advance(d)
	w.run()
}

func (w world) refuseToCreate(k *kind.Kind) {
	w.Refuse = func(c loop.Change) error {
		if c.Verb == loop.VerbCreate && c.Kind == k {
			return errors.New("not today")
		}
		return nil
	}
}

func TestARolloutStallsAtItsDeadlineAndCanBeUndone(t *testing.T) {
	w := running(t, deadline(10))
	applied := w.apply(image(broken))
	w.run()
	w.wait(10 * time.Second)
	w.wantCondition(appsv1.DeploymentProgressing, "True ReplicaSetUpdated")
	w.wait(time.Second)
	w.wantCondition(appsv1.DeploymentProgressing, "False ProgressDeadlineExceeded")
	w.wantCondition(appsv1.DeploymentAvailable, "True MinimumReplicasAvailable")
	w.wait(time.Hour)

	undone := w.apply(image("v1"))
	w.run()
	w.wantCondition(appsv1.DeploymentProgressing, "True NewReplicaSetAvailable")
	w.wantRoots(event.RolloutStalled, applied, roots{applied: 1})
	w.wantRoots(event.RolloutCompleted, applied, roots{undone: 1})
}

func TestWhatPutsOffTheDeadline(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(world)
		want      string
	}{
		"nothing":     {func(world) {}, "False ProgressDeadlineExceeded"},
		"progress":    {func(w world) { w.SetReady(w.Pods()[3], true) }, "True ReplicaSetUpdated"},
		"a pause":     {func(w world) { w.apply(paused(true)) }, "Unknown DeploymentPaused"},
		"no deadline": {func(w world) { w.apply(deadline(math.MaxInt32)) }, "True ReplicaSetUpdated"},
		"a resumption": {func(w world) {
			w.apply(paused(true))
			w.wait(time.Hour)
			w.apply(paused(false))
		}, "Unknown DeploymentResumed"},
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t, deadline(10))
			w.rollOut(broken)
			w.wait(8 * time.Second)
			c.meanwhile(w)
			w.run()
			w.wait(8 * time.Second)
			w.wantCondition(appsv1.DeploymentProgressing, c.want)
		})
	}
}

func TestRefusedPodsShowOnTheDeployment(t *testing.T) {
	w := newWorld(t)
	w.refuseToCreate(core.Pods.Kind)
	w.apply()
	w.run()
	w.wantCondition(appsv1.DeploymentReplicaFailure, "True FailedCreate")
	w.wantCondition(appsv1.DeploymentAvailable, "False MinimumReplicasUnavailable")
	w.Refuse = nil
	w.wait(time.Minute)
	w.wantCondition(appsv1.DeploymentReplicaFailure, "")
	w.wantCondition(appsv1.DeploymentProgressing, "True NewReplicaSetAvailable")
}

func TestARefusedReplicaSetDelaysOneRollout(t *testing.T) {
	w := running(t)
	w.refuseToCreate(apps.ReplicaSets.Kind)
	applied := w.apply(image("v2"))
	w.run()
	w.wantCondition(appsv1.DeploymentProgressing, "False ReplicaSetCreateError")
	w.Refuse = nil
	w.wait(time.Minute)
	w.wantSets("v1#1=0 v2#2=3")
	w.wantRoots(event.RolloutStarted, applied, roots{applied: 1})
	w.wantRoots(event.RolloutCompleted, applied, roots{applied: 1})
}

func TestARolloutWritesOneStatusAStep(t *testing.T) {
	w := running(t)
	applied, statuses := w.apply(image("v2")), 0
	w.run()
	for _, e := range w.Since(applied) {
		if e.Subject.Resource == apps.Deployments.Resource() {
			statuses++
		}
	}
	if statuses != 5 {
		t.Errorf("%d statuses were written, want a start, one for each of three pods, and an end", statuses)
	}
}
