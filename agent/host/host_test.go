package host

import (
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"wake/ops/isolate"
)

func TestMain(m *testing.M) { isolate.Main(m) }

var usual = Needs{PrivateContainerd: true, PodCIDR: netip.MustParsePrefix("10.244.0.0/16"), ServiceCIDR: netip.MustParsePrefix("10.96.0.0/16")}

// addLink gives the host a link with an address, until the test ends.
func addLink(t *testing.T, name, address string) {
	t.Helper()
	isolate.Host.Run(t, "ip link add "+name+" up type bridge")
	isolate.Host.Run(t, "ip address add "+address+" dev "+name)
	t.Cleanup(func() { isolate.Host.Run(t, "ip link delete "+name) })
}

func TestDefaultRoutesAndWakesOwnAreNoObstacle(t *testing.T) {
	addLink(t, "wake0", "10.244.0.1/24")
	addLink(t, "eth0", "192.0.2.1/24")
	isolate.Host.Run(t, "ip route add default via 192.0.2.254")
	isolate.Host.Run(t, "ip route add 0.0.0.0/1 via 192.0.2.254")
	if err := Check(usual); err != nil {
		t.Error(err)
	}
}

func TestAllProblemsAreNamedAtOnce(t *testing.T) {
	addLink(t, "eth0", "10.244.9.1/24")
	addLink(t, "vpn0", "10.1.2.3/9")
	t.Setenv("PATH", t.TempDir())
	err := Check(usual)
	for _, want := range []string{
		"- containerd ", "- containerd-shim-runc-v2 ", "- runc ", "- iptables ", "- iptables-restore ",
		"--pod-cidr 10.244.0.0/16 overlaps the route to 10.244.9.0/24 on eth0",
		"--service-cidr 10.96.0.0/16 overlaps the route to 10.0.0.0/9 on vpn0",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to name %q", err, want)
		}
	}
	err = Check(Needs{PodCIDR: usual.PodCIDR, ServiceCIDR: usual.PodCIDR})
	if err == nil || strings.Contains(err.Error(), "containerd") || !strings.Contains(err.Error(), "overlaps --service-cidr") {
		t.Errorf("got %v, want the ranges named and containerd not", err)
	}
}

func TestAnOldKernelIsNamed(t *testing.T) {
	got := versionProblems(func(int, string, *unix.OpenHow) (int, error) { return -1, unix.ENOSYS })
	if len(got) != 1 || !strings.Contains(got[0], "Linux 5.6") {
		t.Errorf("got %q, want the version that is needed", got)
	}
}

func TestCgroupControllers(t *testing.T) {
	for name, test := range map[string]struct {
		root    fstest.MapFS
		missing int
	}{
		"v2":                 {fstest.MapFS{"sys/fs/cgroup/cgroup.controllers": {Data: []byte("cpuset cpu io memory\n")}}, 0},
		"v2, without memory": {fstest.MapFS{"sys/fs/cgroup/cgroup.controllers": {Data: []byte("cpuset cpu io\n")}}, 1},
		"v1":                 {fstest.MapFS{"sys/fs/cgroup/cpu/cgroup.procs": {}, "sys/fs/cgroup/memory/cgroup.procs": {}}, 0},
		"none":               {fstest.MapFS{}, 2},
	} {
		if got := cgroupProblems(test.root); len(got) != test.missing {
			t.Errorf("%s: got %q, want %d problems", name, got, test.missing)
		}
	}
}

func TestDefaultAddressIsTheBestThereIs(t *testing.T) {
	want := func(address string) {
		t.Helper()
		if got, err := DefaultAddress(); err != nil || got.String() != address {
			t.Errorf("got %v (%v), want %s", got, err, address)
		}
	}
	addLink(t, "wake0", "10.244.0.1/24")
	want("127.0.0.1")
	addLink(t, "eth0", "192.0.2.1/24")
	addLink(t, "eth1", "198.51.100.1/24")
	want("192.0.2.1")
	isolate.Host.Run(t, "ip route add default via 198.51.100.254 metric 100")
	isolate.Host.Run(t, "ip route add default via 192.0.2.254 metric 600")
	want("198.51.100.1")
}
