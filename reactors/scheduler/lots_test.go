package scheduler_test

import (
	"testing"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/reactors/scheduler"
)

func TestWhereThereAreWebhooksAPodKeepsItsNodeFromOneDecisionToTheNext(t *testing.T) {
	w := looptest.New(t)
	for _, name := range []string{"n1", "n2", "n3"} {
		w.Put(node(name, "", ""))
	}
	w.Put(decode(&registration.ValidatingWebhookConfiguration{}, "metadata: {name: a}"))
	w.Put(pod("a", "", ""))
	chosen := map[string]bool{}
	for range 20 {
		w.Advance(time.Second)
		chosen[scheduler.New().Decide(w.Input(loop.Key{})).Changes[0].Object.(*corev1.Pod).Spec.NodeName] = true
	}
	if len(chosen) != 1 {
		t.Errorf("the pod was given %v in turn", chosen)
	}
}
