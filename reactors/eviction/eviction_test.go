package eviction_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/eviction"
	"wake/reactors/liveness"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/reactors/node"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

const (
	grace = 8 * time.Second
	// tainted is how long a silent node goes without a NoExecute taint.
	tainted = grace + 5*time.Second
)

// world has the nodes n1 to n3, and all the reactors that deal with losing them.
type world struct {
	*looptest.World
	t           *testing.T
	silentSince map[string]time.Time
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, silentSince: map[string]time.Time{}}
	sense := func(key loop.Key) nodelink.Pulse {
		if since, silent := w.silentSince[key.Name]; silent {
			return nodelink.Pulse{Silence: w.Now.Sub(since), Grace: grace}
		}
		return nodelink.Pulse{Grace: grace}
	}
	w.World = looptest.New(t, liveness.New(sense), node.New(netip.MustParsePrefix("10.244.0.0/16")), eviction.New(sense))
	for _, name := range []string{"n1", "n2", "n3"} {
		w.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
		w.revive(name)
	}
	w.pass(time.Minute)
	return w
}

func (w *world) edit(name string, change func(*corev1.Node)) event.Seq {
	entry, _ := view.Get(w.View, core.Nodes, "", name)
	next := entry.Object.DeepCopy()
	change(next)
	defer w.Settle()
	return w.Put(next)
}

func (w *world) silence(name string) { w.silentSince[name] = w.Now }

func (w *world) revive(name string) {
	delete(w.silentSince, name)
	w.edit(name, func(n *corev1.Node) {
		n.Status.NodeInfo.KubeletVersion = "1"
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(w.Now)}}
	})
}

func (w *world) taint(name, key string) event.Seq {
	return w.edit(name, func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute})
	})
}

func (w *world) pass(d time.Duration) {
	for range d / time.Second {
		w.Advance(time.Second)
		w.Settle()
	}
}

const (
	notAtAll = -1
	forEver  = -2
)

// pod tolerates every NoExecute taint for that many seconds.
func (w *world) pod(name, nodeName string, seconds int64) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: corev1.PodSpec{NodeName: nodeName}}
	toleration := corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}
	if seconds >= 0 {
		toleration.TolerationSeconds = &seconds
	}
	if seconds != notAtAll {
		pod.Spec.Tolerations = []corev1.Toleration{toleration}
	}
	w.Put(pod)
	w.Settle()
}

// after lets time pass, and checks which pods have been evicted by then.
func (w *world) after(d time.Duration, want string) {
	w.t.Helper()
	w.pass(d)
	var evicted []string
	for _, pod := range w.Pods() {
		if pod.DeletionTimestamp != nil && core.PodCondition(&pod.Status, corev1.DisruptionTarget) != nil {
			evicted = append(evicted, pod.Name)
		}
	}
	if got := strings.Join(evicted, " "); got != want {
		w.t.Fatalf("after %s more, the evicted pods are %q, want %q", d, got, want)
	}
}

func (w *world) wantBlame(cause event.Seq) {
	w.t.Helper()
	for _, deletion := range w.Typed("Pod"+event.DeletionRequested, 0) {
		if deletion.Cause != cause {
			w.t.Errorf("%q is caused by %d, want %d", deletion.Data.Reason, deletion.Cause, cause)
		}
	}
}

func TestAPodThatIsMadeForATaintedNodeIsNotEvictedAtOnce(t *testing.T) {
	w := newWorld(t)
	w.pod("before", "n2", notAtAll)
	w.taint("n2", "example.com/away")
	w.pod("hasty", "n2", 0)
	w.pod("pinned", "n2", notAtAll)
	w.after(0, "before")
	w.after(8*time.Second, "before")
	w.after(2*time.Second, "before hasty pinned")
}

func TestTheLossOfANodeEvictsAsTolerationsSay(t *testing.T) {
	w := newWorld(t)
	w.pod("hasty", "n2", 0)
	w.pod("usual", "n2", 300)
	w.pod("patient", "n2", forEver)
	w.pod("elsewhere", "n1", notAtAll)
	w.silence("n2")
	w.after(tainted-time.Second, "")
	w.after(time.Second, "hasty")
	w.edit("n2", func(n *corev1.Node) { n.Spec.Unschedulable = true })
	w.after(299*time.Second, "hasty")
	w.after(time.Second, "hasty usual")
	w.after(time.Hour, "hasty usual")
	w.wantBlame(w.Typed(event.NodeNotReady, 0)[0].ID)
}

func TestANodeThatIsBackInTimeKeepsItsPods(t *testing.T) {
	w := newWorld(t)
	w.pod("web", "n2", 60)
	for range 3 {
		w.silence("n2")
		w.after(time.Minute, "")
		w.revive("n2")
	}
	w.after(time.Hour, "")
	if n2, _ := view.Get(w.View, core.Nodes, "", "n2"); len(n2.Object.Spec.Taints) > 0 {
		t.Errorf("it still has %v", n2.Object.Spec.Taints)
	}
}

func TestLosingMostNodesEvictsNothing(t *testing.T) {
	w := newWorld(t)
	w.pod("a", "n2", 0)
	w.pod("b", "n3", 0)
	lose := func() {
		w.silence("n2")
		w.pass(2 * time.Second)
		w.silence("n3")
		w.after(time.Hour, "")
	}
	lose()
	if notes := w.Typed("EvictionsHeld", 0); len(notes) != 2 {
		t.Errorf("got %d notes, want one on each node", len(notes))
	}
	w.revive("n3")
	w.pass(3 * time.Second)
	w.revive("n2")
	w.after(time.Hour, "")

	lose()
	w.revive("n3")
	w.after(10*time.Second, "a")
}

func TestASecondLossStopsTheClockOfTheFirst(t *testing.T) {
	w := newWorld(t)
	w.pod("web", "n2", 60)
	w.silence("n2")
	w.pass(30 * time.Second)
	w.silence("n3")
	w.after(time.Hour, "")
}

func TestANewLeaderListensBeforeItEvicts(t *testing.T) {
	w := newWorld(t)
	w.pod("web", "n2", 60)
	w.silence("n2")
	w.pass(30 * time.Second)
	w.Advance(time.Hour) // with no leader
	w.silence("n2")
	w.after(grace-time.Second, "")
	w.after(time.Second, "web")
}

func TestAUsersTaintEvicts(t *testing.T) {
	w := newWorld(t)
	w.pod("resident", "n3", notAtAll)
	w.pod("visitor", "n3", 20)
	w.pod("member", "n3", forEver)
	taint := w.taint("n3", "team")
	w.after(0, "resident")
	w.edit("n3", func(n *corev1.Node) { n.Spec.Unschedulable = true })
	w.after(10*time.Second, "resident")
	w.pod("latecomer", "n3", 20)
	w.after(9*time.Second, "resident")
	w.after(time.Second, "resident visitor")
	w.after(10*time.Second, "resident visitor latecomer")
	w.wantBlame(taint)
}

func TestTheDeletedPodsOfANodeThatIsOutOfServiceGo(t *testing.T) {
	w := newWorld(t)
	w.pod("web", "n2", 0)
	w.silence("n2")
	w.after(time.Hour, "web")
	if w.taint("n2", corev1.TaintNodeOutOfService); len(w.Pods()) > 0 {
		t.Error("the pod is still there")
	}
}

func TestAPodThatAFinalizerHoldsOnANodeThatIsOutOfServiceFails(t *testing.T) {
	w := newWorld(t)
	w.pod("web", "n2", 0)
	pod := w.Pods()[0]
	pod.Finalizers = []string{"example.com/count"}
	w.Put(pod)
	w.silence("n2")
	w.after(time.Hour, "web")
	if w.taint("n2", corev1.TaintNodeOutOfService); w.Pods()[0].Status.Phase != corev1.PodFailed {
		t.Errorf("the pod is %s", w.Pods()[0].Status.Phase)
	}
}
