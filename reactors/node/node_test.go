package node_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop/looptest"
	"wake/reactors/node"
	"wake/schemas/core"
	"wake/schemas/event"
)

func newWorld(t *testing.T, podCIDR string) *looptest.World {
	return looptest.New(t, node.New(netip.MustParsePrefix(podCIDR)))
}

func readyNode(name string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

func current(w *looptest.World, name string) *corev1.Node {
	entry, _ := view.Get(w.View, core.Nodes, "", name)
	return entry.Object.DeepCopy()
}

func edit(w *looptest.World, change func(*corev1.Node)) event.Seq {
	n := current(w, "n1")
	change(n)
	return w.Put(n)
}

func TestNodesCreatedTogetherGetTheirRangesInOneDecision(t *testing.T) {
	w := newWorld(t, "10.244.0.0/16")
	for i := range 200 {
		w.Put(readyNode(fmt.Sprintf("n%03d", i)))
	}
	w.Step(0)
	for i := range 200 {
		if got, want := current(w, fmt.Sprintf("n%03d", i)).Spec.PodCIDR, fmt.Sprintf("10.244.%d.0/24", i); got != want {
			t.Fatalf("node %d has %q, want %s", i, got, want)
		}
		if got := w.Event(event.Seq(201 + i)).Cause; got != event.Seq(i+1) {
			t.Fatalf("the range of node %d is caused by %d, not by its creation", i, got)
		}
	}
}

func TestARangeAvoidsThoseThatAreHeld(t *testing.T) {
	for _, tc := range []struct{ cluster, held, want string }{
		{"10.244.0.0/16", "10.244.0.0/24", "10.244.1.0/24"},
		{"10.244.0.0/16", "10.244.1.0/24", "10.244.0.0/24"},
		{"10.244.0.0/16", "10.244.0.0/22", "10.244.4.0/24"},
		{"10.244.0.0/16", "10.244.0.128/25", "10.244.1.0/24"},
		{"10.244.0.64/26", "10.1.0.0/24", "10.244.0.64/26"},
		{"255.255.255.0/24", "255.255.255.0/24", ""},
	} {
		w, holder := newWorld(t, tc.cluster), readyNode("n2")
		holder.Spec.PodCIDR = tc.held
		w.Put(holder)
		w.Put(readyNode("n1"))
		w.Settle()
		if got := current(w, "n1").Spec.PodCIDR; got != tc.want {
			t.Errorf("in %s beside %s: got %q, want %q", tc.cluster, tc.held, got, tc.want)
		}
	}
}

func TestANodeWaitsForARangeAndSaysSoOnce(t *testing.T) {
	w := newWorld(t, "10.244.0.0/24")
	w.Put(readyNode("n1"))
	w.Settle()
	created := w.Put(readyNode("n2"))
	w.Settle()
	if got := w.Since(created); len(got) != 1 || got[0].Type != "wake.CIDRNotAvailable" || got[0].Cause != created {
		t.Fatalf("got %v, want one note caused by the creation", got)
	}
	w.Delete(readyNode("n1"))
	w.Settle()
	if got := current(w, "n2").Spec.PodCIDR; got != "10.244.0.0/24" {
		t.Errorf("n2 has %q, want the freed range", got)
	}
}

func taints(w *looptest.World) string {
	var keys []string
	for _, taint := range current(w, "n1").Spec.Taints {
		keys = append(keys, strings.TrimPrefix(taint.Key, "node.kubernetes.io/"))
	}
	return strings.Join(keys, " ")
}

func report(conditionType corev1.NodeConditionType, status corev1.ConditionStatus) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.Status.Conditions = slices.DeleteFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == conditionType })
		n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{Type: conditionType, Status: status})
	}
}

func TestTaintsFollowStatusAndSpec(t *testing.T) {
	w, n := newWorld(t, "10.244.0.0/16"), readyNode("n1")
	n.Spec.Taints = []corev1.Taint{{Key: "own", Effect: corev1.TaintEffectNoSchedule}}
	n.Status.Conditions = nil
	w.Put(n)
	w.Settle()
	if got := taints(w); got != "own not-ready" || current(w, "n1").Spec.PodCIDR == "" {
		t.Fatalf("a node that has yet to report has taints %q and range %q", got, current(w, "n1").Spec.PodCIDR)
	}
	for _, step := range []struct {
		change func(*corev1.Node)
		want   string
	}{
		{report(corev1.NodeReady, corev1.ConditionTrue), "own"},
		{func(n *corev1.Node) { n.Spec.Unschedulable = true }, "own unschedulable"},
		{func(n *corev1.Node) { n.Spec.Unschedulable = false }, "own"},
		{report(corev1.NodeReady, corev1.ConditionFalse), "own not-ready"},
		{report(corev1.NodeReady, corev1.ConditionUnknown), "own unreachable"},
		{report(corev1.NodeReady, corev1.ConditionTrue), "own"},
		{report(corev1.NodeDiskPressure, corev1.ConditionTrue), "own disk-pressure"},
		{report(corev1.NodeMemoryPressure, corev1.ConditionTrue), "own disk-pressure memory-pressure"},
		{report(corev1.NodeDiskPressure, corev1.ConditionFalse), "own memory-pressure"},
	} {
		cause := edit(w, step.change)
		w.Advance(time.Hour)
		w.Settle()
		if got := taints(w); got != step.want {
			t.Fatalf("taints are %q, want %q", got, step.want)
		}
		for _, ev := range w.Since(cause) {
			if ev.Cause != cause {
				t.Errorf("%q is caused by %d, want %d", ev.Data.Reason, ev.Cause, cause)
			}
		}
	}
}

func TestOverlappingChangesKeepTheirOwnBlame(t *testing.T) {
	w := newWorld(t, "10.244.0.0/16")
	w.Put(readyNode("n1"))
	w.Settle()
	failed := edit(w, report(corev1.NodeReady, corev1.ConditionFalse))
	cordoned := edit(w, func(n *corev1.Node) { n.Spec.Unschedulable = true })
	labelled := edit(w, func(n *corev1.Node) { n.Labels = map[string]string{"a": "b"} })
	w.Settle()
	if got := w.Since(labelled); len(got) != 2 || got[0].Cause != cordoned || got[1].Cause != failed || taints(w) != "unschedulable not-ready" {
		t.Errorf("got %v and taints %q, want one taint for the cordon and one for the failure", got, taints(w))
	}
}

func podOn(name, nodeName string, finalizers ...string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Finalizers: finalizers},
		Spec:       corev1.PodSpec{NodeName: nodeName},
	}
}

func pods(w *looptest.World) string {
	var all []string
	for pod := range view.List(w.View, core.Pods, "") {
		all = append(all, pod.Object.Name+":"+string(pod.Object.Status.Phase))
	}
	return strings.Join(all, " ")
}

func TestThePodsOfADeletedNodeGoWithIt(t *testing.T) {
	w := newWorld(t, "10.244.0.0/16")
	w.Put(readyNode("n1"))
	w.Put(readyNode("n2"))
	w.Put(podOn("plain", "n1"))
	w.Put(podOn("held", "n1", "example.com/hold"))
	w.Put(podOn("elsewhere", "n2"))
	w.Settle()
	deleted := w.Delete(readyNode("n1"))
	w.Settle()
	if got := pods(w); got != "elsewhere:Pending held:Failed" {
		t.Errorf("the pods are %q", got)
	}
	for _, ev := range w.Since(deleted) {
		if ev.Cause != deleted || ev.Data.Reason != "its node n1 was deleted" {
			t.Errorf("%s on %s has cause %d and reason %q", ev.Type, ev.Subject, ev.Cause, ev.Data.Reason)
		}
	}
}

func TestAPodMayWaitAMinuteForItsNodeToJoin(t *testing.T) {
	w := newWorld(t, "10.244.0.0/16")
	w.Put(podOn("early", "n1"))
	w.Put(podOn("lost", "n2"))
	w.Settle()
	w.Advance(59 * time.Second)
	w.Settle()
	if got := pods(w); got != "early:Pending lost:Pending" {
		t.Fatalf("within the minute, the pods are %q", got)
	}
	w.Put(readyNode("n1"))
	w.Advance(time.Second)
	w.Settle()
	if got := pods(w); got != "early:Pending" {
		t.Errorf("after the minute, the pods are %q", got)
	}
}
