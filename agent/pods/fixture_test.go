package pods

import (
	"bytes"
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"wake/agent/containers"
	"wake/agent/csi"
	"wake/agent/images"
	"wake/agent/logs"
	"wake/agent/podnet"
	"wake/ops/example"
	"wake/ops/isolate"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/event"
)

func TestMain(m *testing.M) { isolate.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cluster is a World behind the interface of a link.
type cluster struct {
	writing  sync.Mutex
	world    *looptest.World
	pending  []loop.Change
	changes  []view.Change
	observer func(*view.View, []view.Change)

	mu       sync.Mutex
	view     *view.View
	advanced chan struct{}
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{view: view.Empty(), advanced: make(chan struct{}), observer: func(*view.View, []view.Change) {}}
	c.world = looptest.New(t, loop.Reactor{
		Name: "agent", Initial: []loop.Key{{}},
		Keys: func(_ *view.View, change view.Change) []loop.Key {
			c.changes = append(c.changes, change)
			return nil
		},
		Decide: func(in loop.Input) (d loop.Decision) {
			d.Changes, d.WakeAt, c.pending = c.pending, in.Now, nil
			return d
		},
	})
	return c
}

func (c *cluster) write(change func(w *looptest.World)) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.world.Advance(time.Since(c.world.Now))
	change(c.world)
	c.mu.Lock()
	close(c.advanced)
	c.view, c.advanced = c.world.View, make(chan struct{})
	c.mu.Unlock()
	c.observer(c.world.View, c.changes)
	c.changes = nil
}

func (c *cluster) Commit(_ context.Context, changes ...loop.Change) (seq event.Seq, err error) {
	c.write(func(w *looptest.World) {
		if entry := w.View.Lookup(changes[0].Subject()); entry == nil || entry.Version.String() != changes[0].Object.GetResourceVersion() {
			err = loop.ErrStale
			return
		}
		c.pending = changes
		w.Settle()
		seq = w.View.Seq()
	})
	return seq, err
}

func (c *cluster) Observe(observer func(*view.View, []view.Change)) {
	c.write(func(w *looptest.World) { c.observer, c.changes = observer, w.View.AsChanges() })
}

func (c *cluster) latest() (*view.View, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.view, c.advanced
}

func (c *cluster) View() *view.View {
	v, _ := c.latest()
	return v
}

func (*cluster) Node() string                                 { return "n1" }
func (*cluster) AwaitRouted(context.Context, event.Seq) error { return nil }

func (*cluster) Token(context.Context, *corev1.Pod, authenticationv1.TokenRequestSpec) (authenticationv1.TokenRequestStatus, error) {
	return authenticationv1.TokenRequestStatus{}, errors.New("this cluster issues no tokens")
}

var archive = sync.OnceValues(func() ([]byte, error) {
	var built bytes.Buffer
	err := example.WriteArchive(context.Background(), &built)
	return built.Bytes(), err
})

// fixture is a node with a real containerd and network, and the example image.
type fixture struct {
	*cluster
	t          *testing.T
	config     Config
	supervisor *Supervisor
	stop       func()
}

func newFixture(t *testing.T) *fixture {
	dir, ip := t.TempDir(), netip.MustParseAddr("127.0.0.1")
	runDir, err := os.MkdirTemp("/run", "")
	must(t, err)
	f := &fixture{cluster: newCluster(t), t: t}
	f.config = Config{
		Folders: Folders{Dir: filepath.Join(dir, "pods"), RunDir: filepath.Join(runDir, "pods")},
		NodeIP:  ip, ClusterDNS: ip, HostResolvConf: func() []byte { return nil }, Cluster: f.cluster,
	}
	f.config.Storage.Drivers, err = csi.Open(f.cluster, csi.Folders{Dir: filepath.Join(dir, "csi"), Root: filepath.Join(dir, "kubelet")})
	must(t, err)
	f.config.Runtime, err = containers.Open(t.Context(), containers.Config{Dir: filepath.Join(dir, "containerd"), RunDir: runDir})
	must(t, err)
	t.Cleanup(func() {
		f.stop()
		f.losePower()
		must(t, errors.Join(podnet.Clean(context.Background(), dir), f.config.Clean(), f.config.Runtime.Close()))
	})
	f.config.Network, err = podnet.Open(t.Context(), podnet.Config{
		Dir: dir, NodeIP: ip, NodeCIDR: netip.MustParsePrefix("10.244.0.0/24"),
		PodCIDR: netip.MustParsePrefix("10.244.0.0/16"), ServiceCIDR: netip.MustParsePrefix("10.96.0.0/16"),
	})
	must(t, err)
	f.config.Logs, err = logs.Open(filepath.Join(dir, "logs"))
	must(t, err)
	f.config.Images = images.New(f.config.Runtime.Client(), images.Config{Snapshotter: f.config.Runtime.Snapshotter()})
	content, err := archive()
	must(t, err)
	_, err = f.config.Images.Import(t.Context(), bytes.NewReader(content))
	must(t, err)
	f.start()
	return f
}

func (f *fixture) start() {
	var node corev1.Node
	must(f.t, yaml.Unmarshal([]byte(`status: {allocatable: {cpu: 2, memory: 1Gi, pods: 110}}`), &node))
	supervisor, done := New(f.config, &node), make(chan error, 1)
	ctx, cancel := context.WithCancel(context.Background())
	go func() { done <- supervisor.Run(ctx) }()
	f.supervisor, f.stop = supervisor, sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			f.t.Error(err)
		}
	})
}

// losePower takes away what a boot does: processes and sandboxes.
func (f *fixture) losePower() {
	found, err := f.config.Runtime.List(context.Background())
	for _, c := range found {
		err = errors.Join(err, c.Remove(context.Background()), f.config.sandbox(c.Pod).Remove())
	}
	must(f.t, err)
}

// create makes a pod from its spec, in which IMAGE stands for the example image.
func (f *fixture) create(name, spec string) {
	pod := &corev1.Pod{}
	must(f.t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(spec, "IMAGE", `image: "`+example.Image+`"`)), &pod.Spec))
	pod.Namespace, pod.Name, pod.Spec.NodeName = "default", name, "n1"
	f.write(func(w *looptest.World) { w.Put(pod) })
}

// await waits for a pod, which is nil once it is gone, to pass a test.
func (f *fixture) await(name string, test func(*corev1.Pod) bool) *corev1.Pod {
	f.t.Helper()
	for giveUp := time.After(2 * time.Minute); ; {
		v, advanced := f.latest()
		pod, _ := view.Get(v, core.Pods, "default", name)
		if test(pod.Object) {
			return pod.Object
		}
		select {
		case <-advanced:
		case <-giveUp:
			f.t.Fatalf("gave up on pod %s: %v", name, pod.Object)
		}
	}
}

// awaitLog follows a container's log until it has ended.
func (f *fixture) awaitLog(pod, container string) string {
	f.t.Helper()
	run, err := f.supervisor.Log(types.NamespacedName{Namespace: "default", Name: pod}, container, false)
	must(f.t, err)
	var out strings.Builder
	must(f.t, f.config.Logs.Read(f.t.Context(), run, logs.Options{Follow: true}, &out))
	return out.String()
}
