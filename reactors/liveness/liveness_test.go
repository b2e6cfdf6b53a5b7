package liveness_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/liveness"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

// world has one node, with one ready pod.
type world struct {
	*looptest.World
	heard time.Time
}

func newWorld(t *testing.T, grace time.Duration, agentVersion string) *world {
	w := &world{}
	w.World = looptest.New(t, liveness.New(func(loop.Key) nodelink.Pulse { return nodelink.Pulse{Silence: w.Now.Sub(w.heard), Grace: grace} }))
	w.heard = w.Now
	w.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}, Status: corev1.NodeStatus{
		NodeInfo: corev1.NodeSystemInfo{KubeletVersion: agentVersion}, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}})
	w.Put(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}, Spec: corev1.PodSpec{NodeName: "n1"}})
	w.SetReady(w.Pods()[0], true)
	w.Settle()
	return w
}

func (w *world) pass(d time.Duration) {
	w.Advance(d)
	w.Settle()
}

func (w *world) lost() bool {
	node, _ := view.Get(w.View, core.Nodes, "", "n1")
	return core.NodeUnreachable(node.Object)
}

func TestASilentNodeIsLostAndItsPodsWithIt(t *testing.T) {
	w := newWorld(t, 8*time.Second, "1")
	quiet := w.View.Seq()
	for range 100 {
		w.pass(7 * time.Second)
		w.heard = w.Now
	}
	if w.pass(7 * time.Second); w.View.Seq() != quiet {
		t.Fatalf("within its grace, the log got %v", w.Since(quiet))
	}
	w.pass(time.Second)
	w.pass(time.Hour)
	got := w.Since(quiet)
	if len(got) != 2 || !w.lost() || core.PodReady(w.Pods()[0]) {
		t.Fatalf("got %v, want the node lost and its pod unready", got)
	}
	if loss, pod := got[0], got[1]; loss.Cause != 0 || loss.Data.Reason != "node n1 is lost: it has sent no heartbeat for 8s" || pod.Cause != loss.ID {
		t.Errorf("the loss is %q, caused by %d, and the pod's change is caused by %d", loss.Data.Reason, loss.Cause, pod.Cause)
	}
}

func TestAPodMayBeReadyAgainOnlyOnceItsNodeIsHeard(t *testing.T) {
	w := newWorld(t, 8*time.Second, "1")
	w.pass(time.Minute)
	w.SetReady(w.Pods()[0], true) // a write that was long on its way
	if w.Settle(); core.PodReady(w.Pods()[0]) {
		t.Error("the pod of a silent node is ready")
	}
	w.heard = w.Now
	back := w.SetReady(w.Pods()[0], true)
	if w.Settle(); len(w.Typed(event.PodNotReady, back)) > 0 {
		t.Error("the pod was withdrawn again before its agent could report the Node")
	}
}

func TestWhichNodesHaveLonger(t *testing.T) {
	handmade := newWorld(t, 8*time.Second, "")
	if handmade.pass(59 * time.Second); handmade.lost() {
		t.Error("a Node with no agent had less than a minute")
	}
	if handmade.pass(time.Second); !handmade.lost() {
		t.Error("a Node with no agent is ready for good")
	}
	unwatched := newWorld(t, 0, "")
	if unwatched.pass(time.Hour); unwatched.lost() {
		t.Error("with no grace set, a node was lost")
	}
}
