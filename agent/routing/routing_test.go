package routing

import (
	"errors"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/ops/isolate"
)

const (
	clusterIP = "10.96.0.20"
	nodePort  = isolate.HostIP + ":30080"
)

// servers counts who answers forty connections.
func servers(t *testing.T, from isolate.Network, to string) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for range 40 {
		reply, err := from.Call("tcp", to)
		must(t, err)
		counts[reply.Name]++
	}
	return counts
}

func TestEveryWayIntoAService(t *testing.T) {
	onEachNode(t, func(t *testing.T, n *node) {
		server, client := n.pod("server"), n.pod("client")
		svc := service("web", clusterIP, "TCP", "UDP", "SCTP")
		svc.Spec.Type, svc.Spec.ExternalIPs = corev1.ServiceTypeLoadBalancer, []string{"198.51.100.1"}
		svc.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "198.51.100.2"}}
		n.outside.Run(t, "ip route add default via "+isolate.HostIP)
		host.Run(t, "ip route add 198.51.100.0/24 via "+isolate.NeighbourIP)
		n.put(svc, slice(svc, server.ip))
		for _, protocol := range []string{"tcp", "udp"} {
			client.WantReply(t, protocol, clusterIP+":80", "server", client.ip)
			server.WantReply(t, protocol, clusterIP+":80", "server", gateway)
			host.WantReply(t, protocol, clusterIP+":80", "server", gateway)
			host.WantReply(t, protocol, "127.0.0.1:30080", "server", gateway)
			host.WantReply(t, protocol, nodePort, "server", gateway)
			for _, to := range []string{nodePort, "198.51.100.1:80", "198.51.100.2:80"} {
				for _, from := range []isolate.Network{n.outside, client.Network, server.Network} {
					from.WantReply(t, protocol, to, "server", gateway)
				}
			}
		}

		svc.Spec.LoadBalancerSourceRanges = []string{" 10.244.0.0/16"}
		n.put(svc)
		client.WantReply(t, "tcp", "198.51.100.2:80", "server", gateway)
		n.outside.WantSilence(t, "198.51.100.2:80")
	})
}

func TestEndpointsOutsideThePodNetwork(t *testing.T) {
	onEachNode(t, func(t *testing.T, n *node) {
		client := n.pod("client")
		host.Serve(t, "api", ":8080")
		n.outside.Serve(t, "database", ":8080")
		host.Run(t, "iptables -A INPUT -i wake0 -j DROP")
		defer host.Run(t, "iptables -D INPUT -i wake0 -j DROP")
		svc := service("web", clusterIP, "TCP")
		for _, ip := range []string{isolate.HostIP, "127.0.0.1"} {
			n.put(svc, slice(svc, ip))
			client.WantReply(t, "tcp", clusterIP+":80", "api", client.ip)
		}
		n.put(slice(svc, isolate.HostIP))
		if reply, err := host.Call("tcp", clusterIP+":80"); reply.Name != "api" {
			t.Errorf("from the host: got %+v (%v), want the api", reply, err)
		}
		n.put(slice(svc, isolate.NeighbourIP))
		for _, from := range []isolate.Network{client.Network, host} {
			from.WantReply(t, "tcp", clusterIP+":80", "database", isolate.HostIP)
		}
		n.outside.WantReply(t, "tcp", nodePort, "database", isolate.HostIP)
	})
}

func TestWithNoEndpointEveryTryIsRefused(t *testing.T) {
	onEachNode(t, func(t *testing.T, n *node) {
		client := n.pod("client")
		host.Serve(t, "squatter", ":30080")
		n.put(service("web", clusterIP, "TCP", "UDP"))
		for _, try := range []struct {
			from isolate.Network
			to   string
		}{{client.Network, clusterIP + ":80"}, {client.Network, nodePort}, {host, clusterIP + ":80"}, {host, nodePort}, {n.outside, nodePort}} {
			for range 30 {
				if _, err := try.from.Call("tcp", try.to); !errors.Is(err, syscall.ECONNREFUSED) {
					t.Fatalf("from %s to %s: got %v, want a refusal", try.from, try.to, err)
				}
			}
		}
		if _, err := client.Call("udp", clusterIP+":80"); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("over UDP: got %v, want a refusal", err)
		}
	})
}

func TestAffinityHoldsAClientWhileEndpointsComeAndTheAgentRestarts(t *testing.T) {
	onEachNode(t, func(t *testing.T, n *node) {
		a, b, client := n.pod("a"), n.pod("b"), n.pod("client")
		svc := service("web", clusterIP, "TCP")
		n.put(svc, slice(svc, a.ip, b.ip))
		if got := servers(t, client.Network, clusterIP+":80"); len(got) != 2 {
			t.Errorf("without affinity: got %v, want both", got)
		}
		svc.Spec.SessionAffinity = corev1.ServiceAffinityClientIP
		n.put(svc, slice(svc, b.ip))
		client.WantReply(t, "tcp", clusterIP+":80", "b", client.ip)
		n.put(slice(svc, a.ip, b.ip))
		n.stop()
		n.start()
		if got := servers(t, client.Network, clusterIP+":80"); got["a"] > 0 {
			t.Errorf("with affinity: got %v, want b alone", got)
		}
	})
}

func TestTheLocalPolicyKeepsTheClientsAddress(t *testing.T) {
	onEachNode(t, func(t *testing.T, n *node) {
		server, client := n.pod("server"), n.pod("client")
		svc := service("web", clusterIP, "TCP")
		svc.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
		n.put(svc, slice(svc, server.ip))
		n.outside.WantReply(t, "tcp", nodePort, "server", isolate.NeighbourIP)

		n.put(slice(svc, server.ip+" remote"))
		n.outside.WantSilence(t, nodePort)
		client.WantReply(t, "tcp", nodePort, "server", client.ip)
		host.WantReply(t, "tcp", nodePort, "server", gateway)
	})
}

func TestAUDPClientFollowsTheEndpoints(t *testing.T) {
	onEachNode(t, func(t *testing.T, n *node) {
		a, b, client := n.pod("a"), n.pod("b"), n.pod("client")
		host.Serve(t, "squatter", ":30080")
		byNodePort, err := n.outside.Dial("udp", nodePort, 0)
		must(t, err)
		byClusterIP, err := client.Dial("udp", clusterIP+":80", 0)
		must(t, err)
		want := func(name string, conns ...net.Conn) {
			t.Helper()
			for _, conn := range conns {
				if reply, err := isolate.Ask(conn); reply.Name != name {
					t.Errorf("to %s: got %+v (%v), want %s", conn.RemoteAddr(), reply, err, name)
				}
			}
		}
		want("squatter", byNodePort)
		svc := service("web", clusterIP, "UDP")
		n.put(svc, slice(svc, a.ip))
		want("a", byNodePort, byClusterIP)
		n.put(slice(svc, b.ip))
		want("b", byNodePort, byClusterIP)
		n.remove(svc)
		want("squatter", byNodePort)
	})
}

func TestRulesOutliveTheAgentAndMendThemselves(t *testing.T) {
	onEachNode(t, func(t *testing.T, n *node) {
		a, b := n.pod("a"), n.pod("b")
		svc, old := service("web", clusterIP, "TCP"), service("old", "10.96.0.21", "UDP")
		n.put(svc, slice(svc, a.ip), old)

		n.stop()
		host.WantReply(t, "tcp", clusterIP+":80", "a", gateway)
		n.view, _ = remove(n.view, old)
		n.start()
		if rules := host.Run(t, "iptables -t nat -S"); strings.Contains(rules, "shop/old") || strings.Count(rules, "-j "+entryChain) != 2 {
			t.Errorf("after a restart the table holds\n%s", rules)
		}

		host.Run(t, "iptables -t nat -F "+addressesChain)
		n.checks <- time.Time{}
		n.put()
		host.WantReply(t, "tcp", clusterIP+":80", "a", gateway)

		must(t, Clean(t.Context())) // so that the next patch fails
		n.put(old, slice(svc, b.ip))
		host.WantReply(t, "tcp", clusterIP+":80", "b", gateway)

		n.remove(svc)
		n.remove(old)
		if count, err := section.Rules(t.Context()); count != 8 {
			t.Errorf("with no Service there are %d rules (%v), want only the 8 fixed ones", count, err)
		}
	})
}
