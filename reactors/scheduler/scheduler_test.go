package scheduler_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/reactors/scheduler"
	"wake/schemas/core"
	"wake/schemas/event"
)

func TestABindSaysWhyAndGuardsItsNode(t *testing.T) {
	w := newWorld(t, node("n1", "", "spec: {taints: [{key: k, effect: NoSchedule}]}"), node("n3", "", "status: {allocatable: {cpu: 1}}"))
	n2 := w.Put(node("n2", "", ""))
	created := w.Put(pod("p", "", requests("cpu: 1")))

	d := scheduler.New().Decide(w.Input(loop.Key{}))
	if len(d.Changes) != 1 || !slices.Equal(d.Guards, []loop.Guard{{Subject: core.Nodes.Subject("", "n2"), Version: n2}}) {
		t.Fatalf("got %d changes and the guards %v", len(d.Changes), d.Guards)
	}
	bind, notice := d.Changes[0], event.Notice{Reason: "Scheduled", Message: "Successfully assigned default/p to n2"}
	if bind.Type != event.PodScheduled || bind.Cause != created || !slices.Equal(bind.Notices, []event.Notice{notice}) {
		t.Errorf("the bind has type %s, cause %d and notices %v", bind.Type, bind.Cause, bind.Notices)
	}
	if want := "n2 scored highest of 2 that fit; n1: untolerated taint"; bind.Reason != want {
		t.Errorf("the reason is %q, want %q", bind.Reason, want)
	}
}

func TestAWaitingPodIsToldOnlyWhatIsNewAndKeepsItsRoot(t *testing.T) {
	w := newWorld(t)
	apply := w.Put(&corev1.ConfigMap{ObjectMeta: pod("stand-in-for-a-deployment", "", "").ObjectMeta})
	w.PutCausedBy(pod("p", "", requests("cpu: 6")), apply)
	for _, n := range []*corev1.Node{
		nil,
		node("n1", "", ""),
		node("n1", "a=b", ""),
		node("n2", "", "spec: {unschedulable: true}"),
		node("n3", "", "status: {allocatable: {cpu: 6}}"),
	} {
		if n != nil {
			w.Put(n)
		}
		w.Settle()
		if d := scheduler.New().Decide(w.Input(loop.Key{})); !d.WakeAt.IsZero() {
			t.Error("the scheduler set a timer")
		}
	}
	var got []string
	for _, ev := range w.Log {
		if ev.Actor == "wake:scheduler" {
			got = append(got, fmt.Sprintf("%s, root %d: %s", ev.Data.Notices[0].Reason, ev.Root, ev.Data.Notices[0].Message))
		}
	}
	want := []string{
		"FailedScheduling, root 1: no nodes available to schedule pods",
		"FailedScheduling, root 1: 0/1 nodes are available: 1 Insufficient cpu. preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.",
		"FailedScheduling, root 1: 0/2 nodes are available: 1 Insufficient cpu, 1 node(s) were unschedulable. " +
			"preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.",
		"Scheduled, root 1: Successfully assigned default/p to n3",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPriorityThenAgeDecidesWhoGetsTheRoom(t *testing.T) {
	half := requests("cpu: 2")
	w := newWorld(t, node("n1", "", ""), pod("old", "", half), pod("new", "", half), pod("urgent", "", "priority: 10, "+half))
	w.Settle()
	if fate(w, "urgent") != "n1" || fate(w, "old") != "n1" || fate(w, "new") == "n1" {
		t.Errorf("urgent: %s; old: %s; new: %s", fate(w, "urgent"), fate(w, "old"), fate(w, "new"))
	}
}

func TestGatedPodsAndThoseOfOtherSchedulersAreLeftAlone(t *testing.T) {
	w := newWorld(t, node("n1", "", ""), pod("foreign", "", "schedulerName: other"), pod("gated", "", "schedulingGates: [{name: g}]"))
	if w.Settle(); w.View.Seq() != 3 {
		t.Fatalf("%s was written", w.Event(4).Subject)
	}
	opened := current(w, "gated")
	opened.Spec.SchedulingGates = nil
	w.Put(opened)
	if w.Settle(); fate(w, "gated") != "n1" {
		t.Errorf("without its gate: %s", fate(w, "gated"))
	}
}

func TestAPodIsNotToldOffForACompanionThatCameWithIt(t *testing.T) {
	w := newWorld(t, node("n1", "", ""), pod("web", "", required("podAffinity", term(corev1.LabelHostname, "db", ""))), pod("db", "app=db", ""))
	w.Settle()
	if got := w.Since(3); len(got) != 2 || fate(w, "web") != "n1" {
		t.Errorf("%d events, and web: %s; want two binds", len(got), fate(w, "web"))
	}
}

func TestPodsThatCannotBePlacedStarveNoOther(t *testing.T) {
	w := newWorld(t, node("n1", "", ""), pod("refused", "", "priority: 10"))
	w.Refuse = func(c loop.Change) error {
		if c.Object.GetName() == "refused" {
			return errors.New("denied by policy")
		}
		return nil
	}
	for i := range loop.MaxChanges + 10 {
		w.Put(pod(fmt.Sprint("huge-", i), "", requests("cpu: 9")))
	}
	w.Put(pod("small", "", ""))
	w.Step(0)
	w.Step(0)
	if got := fate(w, "small"); got != "n1" {
		t.Fatalf("after two decisions, the small pod: %q", got)
	}
	w.Settle()
	if got := fate(w, fmt.Sprint("huge-", loop.MaxChanges+9)); !strings.HasPrefix(got, "0/1 nodes are available: 1 Insufficient cpu.") {
		t.Errorf("the last large pod was told %q", got)
	}
}

func TestOnlyWhatCouldLetAPodInWakesTheScheduler(t *testing.T) {
	resident := func(fields string) func(*looptest.World) event.Seq {
		return func(w *looptest.World) event.Seq { return w.Put(with(current(w, "resident"), fields)) }
	}
	n1 := func(fields string) func(*looptest.World) event.Seq {
		return func(w *looptest.World) event.Seq { return w.Put(node("n1", "", fields)) }
	}
	for name, tc := range map[string]struct {
		change func(*looptest.World) event.Seq
		wakes  bool
	}{
		"a pod becomes ready":  {resident("status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}"), false},
		"a pod is annotated":   {resident("metadata: {annotations: {a: b}}"), false},
		"a pod is labelled":    {resident("metadata: {labels: {a: b}}"), true},
		"a pod finishes":       {resident("status: {phase: Failed}"), true},
		"a pod is gone":        {func(w *looptest.World) event.Seq { return w.Remove(current(w, "resident")) }, true},
		"a node lists images":  {n1("status: {images: [{names: [a]}]}"), false},
		"a node fails":         {n1("status: {conditions: []}"), true},
		"a node grows":         {n1("status: {allocatable: {cpu: 8}}"), true},
		"a node is labelled":   {n1("metadata: {labels: {a: b}}"), true},
		"a node is tainted":    {n1("spec: {taints: [{key: k, effect: NoSchedule}]}"), true},
		"a namespace appears":  {func(w *looptest.World) event.Seq { return w.Put(decode(&corev1.Namespace{}, "metadata: {name: a}")) }, true},
		"another's pod queues": {func(w *looptest.World) event.Seq { return w.Put(pod("q", "", "schedulerName: other")) }, false},
	} {
		w := newWorld(t, node("n1", "", ""), pod("resident", "", "nodeName: n1, "+requests("cpu: 4")), pod("p", "", requests("cpu: 1")))
		w.Settle()
		if before := w.View.Seq(); tc.change(w) == before {
			t.Fatalf("%s: nothing changed", name)
		}
		if got := w.Due() > 0; got != tc.wakes {
			t.Errorf("%s: woken: %t", name, got)
		}
	}
}

// BenchmarkPlacement times the decisions that put 3,000 pods of one owner, arriving 100 at a time, on 200 nodes.
func BenchmarkPlacement(b *testing.B) {
	const nodes, pods, batch = 200, 3000, 100
	for name, spec := range map[string]string{
		"plain":         "",
		"spread":        spreadByZone("DoNotSchedule", ""),
		"anti-affinity": preferred("podAntiAffinity", term(corev1.LabelHostname, "web", "")),
	} {
		w := newWorld(b)
		for i := range nodes {
			w.Put(node(fmt.Sprint("n", i), fmt.Sprint("pool=x,zone=z", i%4), ""))
		}
		var views []*view.View
		template := with(pod("", "app=web", "nodeSelector: {pool: x}, "+requests("cpu: 100m, memory: 64Mi")+", "+spec), owned)
		for i := range pods {
			template.Name = fmt.Sprint("p", i)
			if w.Put(template); (i+1)%batch == 0 {
				views = append(views, w.View)
				w.Settle()
			}
		}
		if left := podsByNode(w)[""]; left > 0 {
			b.Fatalf("%d pods were not placed", left)
		}
		b.Run(name, func(b *testing.B) {
			for decide := scheduler.New().Decide; b.Loop(); {
				for _, v := range views {
					decide(loop.Input{View: v, Now: w.Now})
				}
			}
		})
	}
}
