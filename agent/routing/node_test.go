package routing

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/agent/podnet"
	"wake/ops/isolate"
	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/kind"
)

func TestMain(m *testing.M) { isolate.Main(m) }

const (
	host    = isolate.Host
	gateway = "10.244.0.1"
)

// node is a real pod network, with a neighbour and a firewall that drops. It is also routing's Link.
type node struct {
	t       *testing.T
	network *podnet.Network
	outside isolate.Network
	checks  chan time.Time
	stop    func()

	view      *view.View
	observers chan func(*view.View, []view.Change)
	observer  func(*view.View, []view.Change)
	routed    atomic.Uint64
}

func (n *node) Node() string                                     { return here.node }
func (n *node) Observe(observer func(*view.View, []view.Change)) { n.observers <- observer }
func (n *node) Routed(seq event.Seq)                             { n.routed.Store(uint64(seq)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onEachNode runs a test on a fresh node for each back end of iptables.
func onEachNode(t *testing.T, test func(*testing.T, *node)) {
	isolate.EachIPTables(t, func(t *testing.T) {
		n := &node{
			t: t, outside: isolate.Neighbour(t), view: view.Empty().Edit().Done(1),
			checks: make(chan time.Time), observers: make(chan func(*view.View, []view.Change)),
		}
		host.Run(t, "iptables -P FORWARD DROP")
		dir := t.TempDir()
		var err error
		n.network, err = podnet.Open(t.Context(), podnet.Config{
			Dir: dir, NodeIP: here.NodeIP, NodeCIDR: netip.MustParsePrefix("10.244.0.0/24"), PodCIDR: here.PodCIDR, ServiceCIDR: here.ServiceCIDR,
		})
		must(t, err)
		t.Cleanup(func() {
			n.stop()
			must(t, Clean(context.Background()))
			must(t, podnet.Clean(context.Background(), dir))
			host.Run(t, "iptables -P FORWARD ACCEPT")
		})
		n.start()
		test(t, n)
	})
}

// start runs routing, as an agent does when it starts.
func (n *node) start() {
	ctx, cancel := context.WithCancel(n.t.Context())
	var running sync.WaitGroup
	running.Go(func() { follow(ctx, n, here.Config, n.checks) })
	n.stop = func() { cancel(); running.Wait() }
	n.routed.Store(0)
	n.observer = <-n.observers
	n.show(n.view, nil)
}

func (n *node) show(v *view.View, changes []view.Change) {
	n.t.Helper()
	n.view = v
	n.observer(v, changes)
	isolate.Await(n.t, func() error {
		if routed := n.routed.Load(); routed != uint64(v.Seq()) {
			return fmt.Errorf("routed %d, want %d", routed, v.Seq())
		}
		return nil
	})
}

func (n *node) put(objects ...kind.Object) { n.show(put(n.view, objects...)) }
func (n *node) remove(obj kind.Object)     { n.show(remove(n.view, obj)) }

type pod struct {
	isolate.Network
	ip string
}

// pod starts one that answers on port 8080 with its name.
func (n *node) pod(name string) pod {
	namespace := isolate.NewNetwork(n.t)
	ip, err := n.network.Attach(n.t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: types.UID(name)}}, string(namespace))
	must(n.t, err)
	namespace.Serve(n.t, name, ":8080")
	return pod{namespace, ip.String()}
}
