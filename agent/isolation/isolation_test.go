package isolation

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"wake/agent/podnet"
	"wake/ops/isolate"
	"wake/projections/reach/reachtest"
	"wake/schemas/core"
	"wake/schemas/networking"
)

// node is n0, with a real pod network.
type node struct {
	*reachtest.World
	*Enforcer
	t      *testing.T
	feed   *feed
	config Config
	open   *podnet.Network
}

func newNode(t *testing.T, pods string) *node {
	n, dir := &node{World: reachtest.New(t, 0), t: t, config: configFor(t)}, t.TempDir()
	var err error
	n.open, err = podnet.Open(t.Context(), podnet.Config{
		Dir: dir, NodeCIDR: netip.MustParsePrefix(pods), PodCIDR: n.config.PodCIDR, ServiceCIDR: n.config.ServiceCIDR,
	})
	must(t, err)
	t.Cleanup(func() { must(t, podnet.Clean(context.Background(), dir)) })
	n.feed = newFeed(n.World)
	n.restart()
	return n
}

func (n *node) restart() {
	var err error
	n.Enforcer, err = New(n.feed, n.open, n.config)
	must(n.t, err)
}

// settle does what Run would.
func (n *node) settle() {
	n.feed.show(n.View)
	must(n.t, n.sync(n.t.Context()))
}

func (n *node) policy(spec string) {
	n.Apply(networking.NetworkPolicies.Kind, `{metadata: {namespace: a, name: p}, spec: {`+spec+`}}`)
}

type pod struct {
	isolate.Network
	*corev1.Pod
}

func (p pod) address() string { return p.Status.PodIP + ":80" }

// pod starts one that answers on port 80. The node has yet to hear of its address from the server.
func (n *node) pod(name string) pod {
	p := pod{isolate.NewNetwork(n.t), n.Apply(core.Pods.Kind,
		fmt.Sprintf(`{metadata: {namespace: a, name: %s, uid: %[1]s, labels: {app: %[1]s}}, spec: {nodeName: n0}}`, name)).(*corev1.Pod)}
	n.feed.show(n.View)
	ip, err := n.Attach(n.t.Context(), p.DeepCopy(), string(p.Network))
	must(n.t, err)
	p.Serve(n.t, name, ":80")
	p.Status.PodIP = ip.String()
	n.Put(core.Pods.Kind, p.Pod)
	return p
}

func rules(t *testing.T) string {
	sets, err := listSets()
	must(t, err)
	return isolate.Host.Run(t, "iptables -t mangle -S") + isolate.Host.Run(t, "iptables -t nat -S") + strings.Join(sets, " ")
}

func TestAPodIsIsolatedFromItsFirstMomentToItsLast(t *testing.T) {
	isolate.EachIPTables(t, func(t *testing.T) {
		n := newNode(t, "10.244.0.0/24")
		friend, stranger := n.pod("friend"), n.pod("stranger")
		pristine := rules(t)
		n.policy(`podSelector: {matchLabels: {app: web}}, policyTypes: [Ingress, Egress], ingress: [{from: [{podSelector: {matchLabels: {app: friend}}}]}]`)
		web := n.pod("web")
		holds := func() {
			t.Helper()
			stranger.WantSilence(t, web.address())
			web.WantSilence(t, friend.address())
			web.WantSilence(t, "10.244.0.1:80")
			friend.WantReply(t, "tcp", web.address(), "web", friend.Status.PodIP)
			friend.WantReply(t, "udp", web.address(), "web", friend.Status.PodIP)
			isolate.Host.WantReply(t, "tcp", web.address(), "web", "10.244.0.1")
		}
		holds()
		if addresses := web.Run(t, "ip -6 address show eth0"); strings.Contains(addresses, "inet6") {
			t.Errorf("the pod can be reached past its rules, at %s", addresses)
		}

		written := rules(t)
		n.restart()
		n.settle()
		holds()
		another := n.pod("another")
		another.Labels["app"] = "friend"
		n.Put(core.Pods.Kind, another.Pod)
		n.settle()
		another.WantReply(t, "tcp", web.address(), "web", another.Status.PodIP)
		if now := rules(t); len(now) != len(written) {
			t.Errorf("a restart and a new peer changed the rules from\n%s\nto\n%s", written, now)
		}

		n.Delete(core.Pods.Kind, "a", "web") // by force
		n.settle()
		holds()

		n.Delete(networking.NetworkPolicies.Kind, "a", "p")
		n.settle()
		stranger.WantReply(t, "tcp", web.address(), "web", stranger.Status.PodIP)
		if now := rules(t); now != pristine {
			t.Errorf("with no policy, the kernel has\n%s", now)
		}
	})
}

func TestRulesComeBackAfterAFlushAndGoWithClean(t *testing.T) {
	n := newNode(t, "10.244.0.0/24")
	pristine := rules(t)
	n.policy(`ingress: [{from: [{podSelector: {matchLabels: {app: friend}}}]}]`)
	friend, web := n.pod("friend"), n.pod("web")
	n.settle()
	written := rules(t)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { n.run(ctx, 50*time.Millisecond) })
	defer running.Wait()
	defer stop()

	isolate.Host.Run(t, "iptables -t mangle -F")
	isolate.Await(t, func() error {
		if now := rules(t); len(now) != len(written) {
			return fmt.Errorf("the rules are\n%s", now)
		}
		return nil
	})
	web.WantSilence(t, friend.address())
	friend.WantReply(t, "tcp", web.address(), "web", friend.Status.PodIP)

	stop()
	running.Wait()
	must(t, Clean(t.Context(), n.config.RunDir))
	if now := rules(t); now != pristine {
		t.Errorf("after Clean, the kernel has\n%s", now)
	}
}

func TestAnAddressInheritsNothing(t *testing.T) {
	n := newNode(t, "10.244.0.0/29") // of five addresses
	n.policy(`podSelector: {matchLabels: {app: web}}, ingress: [{from: [{podSelector: {matchLabels: {app: friend}}}]}]`)
	friend, spare, web := n.pod("friend"), n.pod("spare"), n.pod("web")
	n.pod("fourth")
	n.pod("fifth")
	friend.WantReply(t, "udp", web.address(), "web", friend.Status.PodIP)
	for _, p := range []pod{friend, spare} {
		must(t, n.Detach(t.Context(), p.UID, ""))
	}
	n.Delete(core.Pods.Kind, "a", "spare")
	clear(n.pods.freed) // time passes, but the server still gives friend its address

	if next := n.pod("next"); next.Status.PodIP != spare.Status.PodIP {
		t.Errorf("the next pod got %s, want %s", next.Status.PodIP, spare.Status.PodIP)
	}
	n.Delete(core.Pods.Kind, "a", "friend")
	heir := n.pod("heir")
	if heir.Status.PodIP != friend.Status.PodIP {
		t.Fatalf("the last pod got %s, want %s", heir.Status.PodIP, friend.Status.PodIP)
	}
	if flows, err := netlink.ConntrackTableList(netlink.ConntrackTable, unix.AF_INET); err != nil || strings.Contains(fmt.Sprint(flows), "src="+heir.Status.PodIP+" ") {
		t.Errorf("the kernel remembers %v (%v)", flows, err)
	}
	heir.WantSilence(t, web.address())

	now, address := time.Now(), netip.MustParseAddr(heir.Status.PodIP)
	n.pods.moveOut(heir.UID, now)
	if v := n.feed.View(); n.pods.moveIn(v, spare.Pod, address, now.Add(rest/2)) || !n.pods.moveIn(v, spare.Pod, address, now.Add(rest)) {
		t.Error("an address should be free once it has rested, and no sooner")
	}
}
