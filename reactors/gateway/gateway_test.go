package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/storage"

	"wake/agent/link"
	"wake/projections/view"
	"wake/reactors/apiserver/store/storetest"
	"wake/reactors/commit"
	"wake/reactors/gateway"
	"wake/reactors/loop"
	"wake/schemas"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/nodelink"
)

// cluster is a gateway on the real log, with a registry that stores what it is given.
type cluster struct {
	storetest.Running
	*gateway.Gateway
	t *testing.T
}

func (c *cluster) Apply(ctx context.Context, change loop.Change) error {
	key, objects := "/"+change.Subject().String(), c.For(change.Kind)
	if change.Verb == loop.VerbDelete {
		return objects.Delete(ctx, key, nil, nil, storage.ValidateAllObjectFunc, nil, storage.DeleteOptions{})
	}
	return objects.GuaranteedUpdate(ctx, key, nil, true, nil, storage.SimpleUpdate(func(runtime.Object) (runtime.Object, error) { return change.Object, nil }), nil)
}

func (*cluster) PodToken(_ context.Context, pod *corev1.Pod, _ authenticationv1.TokenRequestSpec) (authenticationv1.TokenRequestStatus, error) {
	return authenticationv1.TokenRequestStatus{Token: "for " + pod.Name}, nil
}

func start(t *testing.T) *cluster { return startWith(t, time.Hour) }

func startWith(t *testing.T, grace time.Duration) *cluster {
	c := prepare(t, grace)
	c.serve(commit.Committer{Store: c.Store, Registry: c})
	return c
}

func prepare(t *testing.T, grace time.Duration) *cluster {
	c := &cluster{Running: storetest.Start(t, t.TempDir(), schemas.Builtin), t: t}
	conn, err := c.Broker.ConnectGateway()
	must(t, err)
	t.Cleanup(conn.Close)
	c.Gateway = gateway.New(conn, c.Store, grace, feature.Set{})
	return c
}

func (c *cluster) serve(committer loop.Committer) {
	var serving sync.WaitGroup
	serving.Go(func() { _ = c.Serve(c.t.Context(), committer, c) })
	c.t.Cleanup(serving.Wait)
}

func (c *cluster) connect(node string) *link.Link {
	l, err := link.Connect(c.t.Context(), func(context.Context) (*nats.Conn, error) { return c.Broker.ConnectNode(node) }, node)
	must(c.t, err)
	return l
}

func (c *cluster) do(changes ...loop.Change) event.Seq {
	c.t.Helper()
	seq, err := commit.Committer{Store: c.Store, Registry: c}.Commit(c.t.Context(), loop.Submission{Actor: "ada", Changes: changes})
	must(c.t, err)
	return seq
}

func (c *cluster) pod(name string) *corev1.Pod {
	entry, _ := view.Get(c.View(), core.Pods, "a", name)
	return entry.Object.DeepCopy()
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "a", Name: name, UID: types.UID(name)}
}

func pod(name, node string, secrets ...string) loop.Change {
	p := &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{NodeName: node}}
	for _, secret := range secrets {
		p.Spec.ImagePullSecrets = append(p.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: secret})
	}
	return loop.Create(core.Pods, p)
}

func node(name string) loop.Change {
	described := corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "1"}}
	return loop.Create(core.Nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: described})
}

func secret(name, value string) loop.Change {
	return loop.Create(core.Secrets, &corev1.Secret{ObjectMeta: named(name), Data: map[string][]byte{"k": []byte(value)}})
}

func service(name string) loop.Change {
	return loop.Create(core.Services, &corev1.Service{ObjectMeta: named(name)})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sees waits until a node's view holds exactly these subjects.
func sees(t *testing.T, l *link.Link, want ...string) {
	t.Helper()
	views := make(chan *view.View, 1000)
	l.Observe(func(v *view.View, _ []view.Change) { views <- v })
	for got := []string(nil); !slices.Equal(got, want); {
		select {
		case v := <-views:
			got = nil
			for entry := range v.All() {
				got = append(got, entry.Subject.String())
			}
		case <-time.After(time.Minute):
			t.Fatalf("%s sees %v, want %v", l.Node(), got, want)
		}
	}
}

func TestANodeSeesItsOwnPodsAndOnlyTheSecretsThatTheyUse(t *testing.T) {
	c := start(t)
	c.do(secret("mine", "1"), secret("theirs", "2"), secret("unused", "3"), service("web"), pod("p1", "n.1", "mine", "late"), pod("p2", "n2", "theirs"))
	l := c.connect("n.1")
	sees(t, l, "pods/a/p1", "secrets/a/mine", "services/a/web")
	if got, _ := view.Get(l.View(), core.Secrets, "a", "mine"); string(got.Object.Data["k"]) != "1" || got.Marks.Created != 2 {
		t.Errorf("its Secret is %+v", got)
	}

	c.do(secret("late", "4"), pod("p3", "n.1", "mine"))
	sees(t, l, "pods/a/p1", "pods/a/p3", "secrets/a/late", "secrets/a/mine", "services/a/web")
	c.do(loop.Delete(core.Pods.Kind, c.pod("p1")))
	sees(t, l, "pods/a/p3", "secrets/a/mine", "services/a/web")
}

func TestANodeIsSentTheSecretOfAnEphemeralContainer(t *testing.T) {
	c := start(t)
	c.do(secret("debug", "1"), pod("p1", "n1"))
	l := c.connect("n1")
	sees(t, l, "pods/a/p1")

	debugged := c.pod("p1")
	debugged.Spec.EphemeralContainers = []corev1.EphemeralContainer{{EphemeralContainerCommon: corev1.EphemeralContainerCommon{
		EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "debug"}}}},
	}}}
	c.do(loop.Update(core.Pods, debugged))
	sees(t, l, "pods/a/p1", "secrets/a/debug")
}

func TestAListLargerThanAMessageArrivesAsOneView(t *testing.T) {
	c := start(t)
	var names []string
	for i := range 12 {
		names = append(names, fmt.Sprint("s", i))
		c.do(secret(names[i], strings.Repeat("x", 900<<10)))
	}
	c.do(pod("p", "n1", names...))
	if got := len(slices.Collect(c.connect("n1").View().All())); got != 13 {
		t.Errorf("the first view has %d objects, want 13", got)
	}
}

func TestANodeWritesOnlyTheStatusOfItsOwn(t *testing.T) {
	c := start(t)
	c.do(pod("mine", "n1"), pod("theirs", "n2"))
	l, head := c.connect("n1"), c.View().Seq()
	disguised := c.pod("theirs")
	disguised.Spec.NodeName = "n1"
	for name, change := range map[string]loop.Change{
		"another's pod":          loop.UpdateStatus(core.Pods, disguised),
		"deleting another's pod": loop.Delete(core.Pods.Kind, disguised),
		"a note on another's":    loop.Note(core.Pods.Kind, disguised, event.Notice{Reason: "Failed"}),
		"its own pod's spec":     loop.Update(core.Pods, c.pod("mine")),
		"a new pod":              pod("new", "n1"),
		"another Node":           loop.Create(core.Nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n2"}}),
		"a Secret":               secret("s", "v"),
		"a type that is no word": loop.UpdateStatus(core.Pods, c.pod("mine")).As("Pod\nReady"),
	} {
		if _, err := l.Commit(t.Context(), change); err == nil || !strings.Contains(err.Error(), "may not") || c.View().Seq() != head {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := l.Token(t.Context(), disguised, authenticationv1.TokenRequestSpec{}); err == nil {
		t.Error("it got a token for another's pod")
	}
	if status, err := l.Token(t.Context(), c.pod("mine"), authenticationv1.TokenRequestSpec{}); err != nil || status.Token != "for mine" {
		t.Errorf("its own token is %q: %v", status.Token, err)
	}

	mine := c.pod("mine")
	mine.Labels, mine.Status.Phase = map[string]string{"app": "bank"}, corev1.PodRunning
	seq, err := l.Commit(t.Context(), loop.UpdateStatus(core.Pods, mine))
	must(t, err)
	ev, err := c.Projection().Event(seq)
	must(t, err)
	if got, _ := view.Get(l.View(), core.Pods, "a", "mine"); got.Object.Status.Phase != corev1.PodRunning || got.Object.Labels != nil || ev.Actor != "system:node:n1" {
		t.Errorf("%s wrote %+v", ev.Actor, got.Object)
	}
	if _, err := l.Commit(t.Context(), loop.UpdateStatus(core.Pods, mine)); !errors.Is(err, loop.ErrStale) {
		t.Errorf("a write on the old version gave %v", err)
	}
}

func TestRoutingIsAwaitedFromEveryLiveNode(t *testing.T) {
	c := start(t)
	c.do(node("n1"), node("n2"))
	n1, n2 := c.connect("n1"), c.connect("n2")
	rerouted, unseenByN2 := c.do(service("web")), c.do(pod("p", "n1"))
	n1.Routed(unseenByN2)
	soon, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := n1.AwaitRouted(soon, unseenByN2); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("before n2 has routed: %v", err)
	}
	n2.Routed(rerouted)
	must(t, n1.AwaitRouted(t.Context(), unseenByN2))
}

func TestOnlyASilentNodeIsLostAndHeartbeatsAppendNothing(t *testing.T) {
	c := startWith(t, nodelink.MinGrace)
	head := c.do(node("beating"), node("silent"))
	l := c.connect("beating")
	pulse := func(name string) nodelink.Pulse { return c.Pulse(core.Nodes.Subject("", name)) }
	must(t, wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return pulse("silent").Lost() && pulse("beating").Silence <= nodelink.HeartbeatEvery, nil
	}))
	if c.View().Seq() != head {
		t.Errorf("the log grew from %d to %d", head, c.View().Seq())
	}
	rerouted := c.do(service("web"))
	l.Routed(rerouted)
	must(t, l.AwaitRouted(t.Context(), rerouted))
}

func TestTheServerReachesAnAgentOverItsLink(t *testing.T) {
	c := start(t)
	l := c.connect("n1")
	go func() {
		if conn, err := l.Listener().Accept(); err == nil {
			_, _ = io.WriteString(conn, "hello")
			conn.Close()
		}
	}()
	conn, err := c.Dial(t.Context(), "n1")
	must(t, err)
	if got, err := io.ReadAll(conn); err != nil || string(got) != "hello" {
		t.Errorf("read %q: %v", got, err)
	}
	if _, err := c.Dial(t.Context(), "n2"); err == nil || !strings.Contains(err.Error(), "n2 has no agent") {
		t.Errorf("dialling a node with no agent: %v", err)
	}
}
