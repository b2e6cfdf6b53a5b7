package scale

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"wake/ops/cluster/clustertest"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
)

var (
	sizes    = flag.String("nodes", "100,1000", "the numbers of nodes to measure at")
	replicas = flag.Int("replicas", podsPerNode, "how many pods a Deployment has")
	services = flag.Int("services", 10, "how many of the Deployments have a Service, whose endpoints every node is sent")
)

const (
	podsPerNode = 30
	// clients is how many machines join, or Deployments are written, at a time.
	clients = 16
)

func BenchmarkScale(b *testing.B) {
	for size := range strings.SplitSeq(*sizes, ",") {
		b.Run("nodes="+size, func(b *testing.B) {
			for b.Loop() {
				runTrial(b, must(strconv.Atoi(size)), 30*time.Minute)
			}
		})
	}
}

func TestASmallClusterGoesThroughEveryStage(t *testing.T) { runTrial(t, 3, 5*time.Minute) }

// trial is one cluster's life.
type trial struct {
	*server
	t testing.TB
	// patience bounds each stage.
	patience time.Duration
	// machines are all that have joined, and the first few of them are off.
	machines    []*machine
	off         int
	deployments cache.Store
}

func runTrial(t testing.TB, nodes int, patience time.Duration) {
	slog.SetLogLoggerLevel(slog.LevelError) // every node would warn of being cut off
	c := &trial{server: startServer(t, nodes), t: t, patience: patience, machines: make([]*machine, nodes)}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	watcher := cache.NewSharedInformer(cache.NewListWatchFromClient(c.AppsV1().RESTClient(), "deployments", "", fields.Everything()), &appsv1.Deployment{}, 0)
	c.deployments = watcher.GetStore()
	running.Go(func() { watcher.RunWithContext(ctx) })
	workloads, dir := max(1, nodes*podsPerNode / *replicas), t.TempDir()

	_, _ = fmt.Fprintf(t.Output(), "%-10s %9s %12s %12s %9s %12s %10s\n", "stage", "time", "server CPU", "nodes' CPU", "events", "sent", "peak RSS")
	c.stage("join", func() {
		c.each(nodes, func(n int) (err error) {
			c.machines[n], err = boot(ctx, c.server, dir, n, &running)
			return err
		})
		c.await("ready nodes", c.nodesReady)
	})
	c.stage("place", func() {
		c.each(workloads, c.deploy)
		c.await("running pods", func() bool { return c.running(workloads, 1) })
	})
	c.stage("roll", func() {
		c.each(workloads, c.update)
		c.await("new pods", func() bool { return c.running(workloads, 2) })
	})
	c.stage("reconnect", func() {
		for _, m := range c.machines {
			m.conn.Load().Close()
		}
		news := must(event.ParseSeq(must(c.CoreV1().Services(metav1.NamespaceDefault).Create(ctx, service("news"), metav1.CreateOptions{})).ResourceVersion))
		c.await("nodes that have caught up", func() bool {
			return !slices.ContainsFunc(c.machines, func(m *machine) bool { return m.View().Seq() < news })
		})
	})
	c.stage("loss", func() {
		c.off = max(1, nodes/10)
		for _, m := range c.machines[:c.off] {
			m.powerOff()
		}
		c.await("replaced pods", func() bool { return c.running(workloads, 2) })
	})
}

// stage prints what some work takes. Unlike the time, the server's CPU time means something on a busy machine too.
func (c *trial) stage(name string, work func()) {
	must(fmt.Fprintln(c.stages, name))
	nodes := process(os.Getpid())
	began, cpu, nodesCPU, events, sent := time.Now(), c.cpu(), nodes.cpu(), c.events(c.t.Context()), c.bytesSent()
	work()
	_, _ = fmt.Fprintf(c.t.Output(), "%-10s %7.1f s %10.2f s %10.2f s %9d %9.1f MB %7d MB\n", name, time.Since(began).Seconds(), (c.cpu() - cpu).Seconds(),
		(nodes.cpu() - nodesCPU).Seconds(), c.events(c.t.Context())-events, float64(c.bytesSent()-sent)/1e6, c.peakMemory()/1e6)
}

func (c *trial) bytesSent() (total uint64) {
	for _, m := range c.machines {
		if m != nil {
			total += m.bytesReceived()
		}
	}
	return total
}

func (c *trial) each(count int, do func(n int) error) {
	var group errgroup.Group
	group.SetLimit(clients)
	for n := range count {
		group.Go(func() error { return do(n) })
	}
	if err := group.Wait(); err != nil {
		c.t.Fatal(err)
	}
}

// await takes a condition that asks nothing of the server.
func (c *trial) await(what string, holds func() bool) {
	check := func(context.Context) (bool, error) { return holds(), nil }
	if wait.PollUntilContextTimeout(c.t.Context(), 50*time.Millisecond, c.patience, true, check) != nil {
		c.t.Fatalf("never saw all %s", what)
	}
}

func (c *trial) nodesReady() bool {
	return !slices.ContainsFunc(c.machines, func(m *machine) bool {
		self, ok := view.Get(m.View(), core.Nodes, "", m.Node())
		return !ok || !core.NodeReady(self.Object) || len(self.Object.Spec.Taints) > 0
	})
}

// running reports whether every Deployment has rolled out a generation, and the machines that are on hold just those pods.
func (c *trial) running(workloads int, generation int64) bool {
	all, want, held := c.deployments.List(), int32(*replicas), 0
	for _, m := range c.machines[c.off:] {
		held += m.podCount()
	}
	return len(all) == workloads && held == workloads**replicas && !slices.ContainsFunc(all, func(obj any) bool {
		s := &obj.(*appsv1.Deployment).Status
		return s.ObservedGeneration < generation || s.UpdatedReplicas != want || s.AvailableReplicas != want || s.Replicas != want
	})
}

func workload(n int) string { return fmt.Sprintf("app-%d", n) }

// deploy makes pods that leave a lost node at once, and not after five minutes.
func (c *trial) deploy(n int) error {
	d := clustertest.Deployment(workload(n), "app:1", int32(*replicas))
	spec := &d.Spec.Template.Spec
	spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("5m"), corev1.ResourceMemory: resource.MustParse("8Mi")}
	spec.Tolerations = []corev1.Toleration{
		{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64)},
	}
	_, err := c.AppsV1().Deployments(metav1.NamespaceDefault).Create(c.t.Context(), d, metav1.CreateOptions{})
	if err == nil && n < *services {
		_, err = c.CoreV1().Services(metav1.NamespaceDefault).Create(c.t.Context(), service(workload(n)), metav1.CreateOptions{})
	}
	return err
}

func (c *trial) update(n int) error {
	const patch = `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "app:2"}]`
	_, err := c.AppsV1().Deployments(metav1.NamespaceDefault).Patch(c.t.Context(), workload(n), types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

func service(app string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: app}, Spec: corev1.ServiceSpec{Selector: map[string]string{"app": app}, Ports: []corev1.ServicePort{{Port: 80}}},
	}
}
