// Package testbed runs the real binary on several hosts that are made of namespaces, and breaks them as tests ask.
//
//	site := testbed.New(t)
//	n1, n2 := site.Host("n1", testbed.Near), site.Host("n2", testbed.Far)
//	n1.Up()
//	n2.Join(n1, "agent")
//	site.AwaitNodes()
//	n2.Cut()
//
// The package's TestMain must be isolate.Main. There is one site at a time, since the tests' own network is part of it.
package testbed

import (
	"fmt"
	"os"
	"testing"

	"wake/ops/isolate"
)

// Subnet is the first three bytes of a /24.
type Subnet string

// A site's subnets, from the ranges that are reserved for examples. The tests themselves are on Near, at ClientIP.
const (
	Near Subnet = "192.0.2"
	Far  Subnet = "198.51.100"

	ClientIP = string(Near) + ".100"
)

// MTU is that of every cable.
const MTU = 1500

// Site is two subnets, the router between them, and the hosts of one cluster. It has no way out.
type Site struct {
	*Client
	// Router also holds each subnet's switch. It knows nothing of pods' addresses.
	Router isolate.Network

	hosts []*Host
}

// New makes a site with no hosts, for one test.
func New(t testing.TB) *Site {
	t.Helper()
	s := &Site{Client: NewClient(t), Router: isolate.NewNetwork(t)}
	for i, subnet := range []Subnet{Near, Far} {
		// A bridge with no address of its own takes that of one port or another, as they come and go.
		s.Router.Run(t, fmt.Sprintf("ip link add %s address 02:00:00:00:01:%02x up type bridge", subnet, i))
		s.Router.Run(t, fmt.Sprintf("ip address add %s.254/24 dev %[1]s", subnet))
	}
	must(t, s.Router.Do(func() error { return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0) }))
	s.plugIn("client", isolate.Host, Near, 100)
	t.Cleanup(func() { s.unplug("client") })
	return s
}

// AwaitReady waits until a host's Node has that status in its Ready condition.
func (s *Site) AwaitReady(h *Host, status string) {
	s.t.Helper()
	s.Await(status, "get node "+h.Name+` -o jsonpath={.status.conditions[?(@.type=="Ready")].status}`)
}

// AwaitNodes waits until every host is a ready node that takes pods, and gives each the example's image.
func (s *Site) AwaitNodes() {
	s.t.Helper()
	archive, err := ImageArchive()
	must(s.t, err)
	for _, h := range s.hosts {
		s.AwaitReady(h, "True")
		s.Await("", "get node "+h.Name+" -o jsonpath={.spec.taints}")
		// A Node stays ready while its agent looks for a new leader.
		isolate.Await(s.t, func() error {
			_, err := s.Try(archive, "image", "import", "-", "--node", h.Name)
			return err
		})
	}
}

// plugIn lays a cable. Its hardware address is the same at every boot, so no ARP entry goes stale.
func (s *Site) plugIn(port string, n isolate.Network, subnet Subnet, number int) {
	s.t.Helper()
	s.Router.Run(s.t, fmt.Sprintf("ip link add %s mtu %d master %s up type veth peer name eth0 mtu %[2]d address 02:00:00:00:00:%02[4]x netns %s",
		port, MTU, subnet, number, n))
	n.Run(s.t, fmt.Sprintf("ip address add %s.%d/24 dev eth0", subnet, number))
	n.Run(s.t, "ip link set eth0 gso_max_segs 1 up") // otherwise a veth carries many packets as one, past any MTU
	n.Run(s.t, fmt.Sprintf("ip route add default via %s.254", subnet))
}

func (s *Site) unplug(port string) {
	s.t.Helper()
	s.Router.Run(s.t, "ip link delete "+port)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
