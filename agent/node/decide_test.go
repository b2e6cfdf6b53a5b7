package node

import (
	"context"
	"net/netip"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/event"
)

func TestANodeWritesOnlyWhatChanges(t *testing.T) {
	measured, err := measure(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := self{Config: Config{Name: "n1", IP: netip.MustParseAddr("192.0.2.1"), Taints: []corev1.Taint{{Key: "gpu", Effect: "NoSchedule"}}}, gauges: measured}
	s.freeMemory, s.disk, s.freeDisk, s.freePIDs = 1<<30, 2<<30, 1<<30, 1<<20
	var evicted bool
	s.lately = func(c corev1.NodeConditionType) bool { return evicted && c == corev1.NodeDiskPressure }
	current := func(v *view.View) view.Entry[*corev1.Node] {
		entry, _ := view.Get(v, core.Nodes, "", "n1")
		return entry
	}
	w := looptest.New(t, loop.Reactor{
		Initial: []loop.Key{{}}, Keys: func(*view.View, view.Change) []loop.Key { return nil },
		Decide: func(in loop.Input) loop.Decision {
			return loop.Decision{Changes: s.decide(current(in.View), in.Now), WakeAt: in.Now}
		},
	})
	edit := func(change func(*corev1.Node)) {
		node := current(w.View).Object.DeepCopy()
		change(node)
		w.Put(node)
	}
	const gpu = "example.com/gpu"
	for _, step := range []struct {
		what  string
		do    func()
		want  string
		check func(*corev1.Node) bool
	}{
		{"the first start", func() {}, "NodeCreated", func(n *corev1.Node) bool { return !core.NodeReady(n) && len(n.Spec.Taints) == 1 }},
		{"the network comes up", func() { s.ready = true }, "NodeReady", core.NodeReady},
		{"the agent restarts", func() { s.ready = false }, "", core.NodeReady},
		{"and has its network again", func() { s.ready = true }, "", core.NodeReady},
		{"containerd hangs", func() { s.runtimeFault = context.DeadlineExceeded }, "NodeNotReady", notReady},
		{"and fails in another way", func() { s.runtimeFault = context.Canceled }, "", notReady},
		{"and answers again", func() { s.runtimeFault = nil }, "NodeReady", core.NodeReady},
		{"the disk fills", func() { s.freeDisk = minFreeDisk - 1 }, "NodeUpdated", underDiskPressure},
		{"a little is freed", func() { s.freeDisk = minFreeDisk + 1 }, "", underDiskPressure},
		{"an eviction frees much", func() { s.freeDisk, evicted = 1<<30, true }, "", underDiskPressure},
		{"that is a while ago", func() { evicted = false }, "NodeUpdated", func(n *corev1.Node) bool { return !underDiskPressure(n) }},
		{
			"a user adds a resource", func() { edit(func(n *corev1.Node) { n.Status.Capacity[gpu] = resource.MustParse("4") }) },
			"NodeUpdated", func(n *corev1.Node) bool { return n.Status.Allocatable.Name(gpu, "").Value() == 4 },
		},
		{
			"a user replaces the labels", func() { edit(func(n *corev1.Node) { n.Labels = map[string]string{"disk": "ssd"} }) },
			"NodeUpdated", func(n *corev1.Node) bool { return n.Labels["disk"] == "ssd" && n.Labels[corev1.LabelHostname] == "n1" },
		},
		{
			"a user deletes the Node", func() { s.ready = false; w.Delete(current(w.View).Object) },
			"NodeCreated", notReady,
		},
	} {
		step.do()
		before := w.View.Seq()
		w.Advance(time.Hour)
		w.Settle()
		var got string
		for _, e := range w.Since(before) {
			got += e.Type[len(event.TypePrefix):]
		}
		if node := current(w.View).Object; got != step.want || !step.check(node) {
			t.Fatalf("after %s, wrote %q, want %q; the Node is %v", step.what, got, step.want, node)
		}
	}
}

func notReady(node *corev1.Node) bool { return !core.NodeReady(node) }

func underDiskPressure(node *corev1.Node) bool {
	return core.NodeIs(node, corev1.NodeDiskPressure, corev1.ConditionTrue)
}
