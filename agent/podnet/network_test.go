package podnet

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/ops/isolate"
)

func TestMain(m *testing.M) { isolate.Main(m) }

const host = isolate.Host

type node struct {
	*Network
	t *testing.T
}

type pod struct {
	isolate.Network
	ip string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openNode(t *testing.T, dir, nodeCIDR string) node {
	t.Helper()
	network, err := Open(t.Context(), Config{
		Dir: dir, NodeIP: netip.MustParseAddr(isolate.HostIP), NodeCIDR: netip.MustParsePrefix(nodeCIDR),
		PodCIDR: netip.MustParsePrefix("10.244.0.0/16"), ServiceCIDR: netip.MustParsePrefix("10.96.0.0/16"),
	})
	must(t, err)
	t.Cleanup(func() { must(t, Clean(context.Background(), dir)) })
	return node{network, t}
}

func podWith(uid string, ports ...corev1.ContainerPort) *corev1.Pod {
	p := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Ports: ports}}}}
	p.UID = types.UID(uid)
	return p
}

// start attaches a pod that answers on port 80 with its uid.
func (n node) start(uid string, ports ...corev1.ContainerPort) pod {
	n.t.Helper()
	namespace := isolate.NewNetwork(n.t)
	ip, err := n.Attach(n.t.Context(), podWith(uid, ports...), string(namespace))
	must(n.t, err)
	namespace.Serve(n.t, uid, ":80")
	return pod{namespace, ip.String()}
}

func TestPodsAreConnectedBehindAFirewallThatDrops(t *testing.T) {
	isolate.EachIPTables(t, func(t *testing.T) {
		outside := isolate.Neighbour(t)
		outside.Serve(t, "outside", ":80")
		host.Serve(t, "resolver", ":53")
		host.Run(t, "iptables -P FORWARD DROP")
		host.Run(t, "iptables -A INPUT ! -i lo -j DROP")
		defer host.Run(t, "iptables -P FORWARD ACCEPT")
		defer host.Run(t, "iptables -D INPUT ! -i lo -j DROP")
		n := openNode(t, t.TempDir(), "10.244.3.0/24")
		host.Serve(t, "dns", "10.96.0.10:10053")
		a := n.start("a")
		b := n.start("b", corev1.ContainerPort{ContainerPort: 80, HostPort: 8080}, corev1.ContainerPort{ContainerPort: 80, HostPort: 8080, Protocol: "UDP"})

		for _, protocol := range []string{"tcp", "udp"} {
			a.WantReply(t, protocol, "127.0.0.1:80", "a", "127.0.0.1")
			a.WantReply(t, protocol, b.ip+":80", "b", a.ip)
			host.WantReply(t, protocol, a.ip+":80", "a", "10.244.3.1")
			a.WantReply(t, protocol, isolate.NeighbourIP+":80", "outside", isolate.HostIP)
			a.WantReply(t, protocol, "10.96.0.10:53", "dns", a.ip)
			host.WantReply(t, protocol, "10.96.0.10:53", "dns", "10.96.0.10")
			outside.WantReply(t, protocol, isolate.HostIP+":8080", "b", isolate.NeighbourIP)
			host.WantReply(t, protocol, "127.0.0.1:8080", "b", "10.244.3.1")
			b.WantReply(t, protocol, isolate.HostIP+":8080", "b", "10.244.3.1")
		}
		a.WantSilence(t, "10.244.3.1:53") // the host's firewall still guards the host
	})
}

func TestOtherMachinesCannotUseClusterDNS(t *testing.T) {
	outside := isolate.Neighbour(t)
	outside.Run(t, "ip route add 10.96.0.0/16 via "+isolate.HostIP)
	openNode(t, t.TempDir(), "10.244.3.0/24")
	host.Serve(t, "dns", "10.96.0.10:10053")
	outside.WantSilence(t, "10.96.0.10:53")
	outside.WantSilence(t, "10.96.0.10:10053")
}

func TestAServiceAddressThatLeadsNowhereIsRefused(t *testing.T) {
	a := openNode(t, t.TempDir(), "10.244.3.0/24").start("a")
	for _, from := range []isolate.Network{a.Network, host} {
		if _, err := from.Call("tcp", "10.96.7.7:80"); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("got %v, want a refusal", err)
		}
	}
}

func TestTheOnlyAddressIsNeverLost(t *testing.T) {
	for name, free := range map[string]func(n node, first isolate.Network){
		"detached twice": func(n node, first isolate.Network) {
			must(n.t, n.Detach(n.t.Context(), "first", string(first)))
			must(n.t, n.Detach(n.t.Context(), "first", string(first)))
		},
		"attached again after a crash, then detached": func(n node, first isolate.Network) {
			_, err := n.Attach(n.t.Context(), podWith("first"), string(first))
			must(n.t, err)
			must(n.t, n.Detach(n.t.Context(), "first", string(first)))
		},
		"a reboot": func(n node, first isolate.Network) {
			first.Unpin()
			openNode(n.t, n.config.Dir, "10.244.3.0/30")
		},
		"a power cut that emptied the record": func(n node, first isolate.Network) {
			first.Unpin()
			must(n.t, os.Truncate(n.attachments.record("first"), 0))
			openNode(n.t, n.config.Dir, "10.244.3.0/30")
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := openNode(t, t.TempDir(), "10.244.3.0/30")
			first := isolate.NewNetwork(t)
			_, err := n.Attach(t.Context(), podWith("first"), string(first))
			must(t, err)
			if _, err := n.Attach(t.Context(), podWith("too-many"), string(isolate.NewNetwork(t))); err == nil {
				t.Fatal("two pods got the one address")
			}
			free(n, first)
			host.WantReply(t, "tcp", n.start("second").ip+":80", "second", "10.244.3.1")
		})
	}
}

func TestAReusedAddressKeepsItsHardwareAddress(t *testing.T) {
	n := openNode(t, t.TempDir(), "10.244.3.0/30")
	for _, uid := range []string{"first", "second"} {
		p := n.start(uid)
		if link := p.Run(t, "ip link show eth0"); !strings.Contains(link, "02:77:0a:f4:03:02") {
			t.Errorf("pod %s has %s", uid, link)
		}
		host.WantReply(t, "tcp", p.ip+":80", uid, "10.244.3.1")
		must(t, n.Detach(t.Context(), types.UID(uid), string(p.Network)))
	}
}

func TestARestartKeepsThePods(t *testing.T) {
	dir := t.TempDir()
	a := openNode(t, dir, "10.244.3.0/24").start("a")
	b := openNode(t, dir, "10.244.3.0/24").start("b")
	b.WantReply(t, "tcp", a.ip+":80", "a", b.ip)
}

func TestAnotherDirectoryMayNotTakeOrCleanTheBridge(t *testing.T) {
	n := openNode(t, t.TempDir(), "10.244.3.0/24")
	a := n.start("a")
	other := n.config
	other.Dir = t.TempDir()
	if _, err := Open(t.Context(), other); err == nil || !strings.Contains(err.Error(), n.config.Dir) {
		t.Errorf("got %v, want an error that names %s", err, n.config.Dir)
	}
	must(t, Clean(t.Context(), other.Dir))
	host.WantReply(t, "tcp", a.ip+":80", "a", "10.244.3.1")
}

func TestFlushedRulesAreRepaired(t *testing.T) {
	outside := isolate.Neighbour(t)
	outside.Serve(t, "outside", ":80")
	n := openNode(t, t.TempDir(), "10.244.3.0/24")
	a := n.start("a", corev1.ContainerPort{ContainerPort: 80, HostPort: 8080})
	host.Run(t, "iptables -t nat -F")
	host.Run(t, "iptables -t nat -X")
	must(t, n.repair(t.Context()))
	outside.WantReply(t, "tcp", isolate.HostIP+":8080", "a", isolate.NeighbourIP)
	a.WantReply(t, "tcp", isolate.NeighbourIP+":80", "outside", isolate.HostIP)
}

func TestCleanLeavesTheHostAsItWas(t *testing.T) {
	isolate.EachIPTables(t, func(t *testing.T) {
		state := func() string {
			var all strings.Builder
			for _, command := range []string{"ip -brief address", "ip route", "iptables -S", "iptables -t nat -S"} {
				all.WriteString(host.Run(t, command))
			}
			return all.String()
		}
		host.Run(t, "iptables -t nat -A POSTROUTING -s 172.17.0.0/16 -j MASQUERADE")
		defer host.Run(t, "iptables -t nat -F")
		before, dir := state(), t.TempDir()
		openNode(t, dir, "10.244.3.0/24").start("a", corev1.ContainerPort{ContainerPort: 80, HostPort: 8080})
		must(t, Clean(t.Context(), dir))
		if after := state(); after != before {
			t.Errorf("the host had\n%s\nand is left with\n%s", before, after)
		}
		if files, _ := os.ReadDir(dir); len(files) > 0 {
			t.Errorf("files are left: %v", files)
		}
	})
}
