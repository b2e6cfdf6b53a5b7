package sandbox

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"
	corev1 "k8s.io/api/core/v1"

	"wake/ops/isolate"
)

func TestMain(m *testing.M) { isolate.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func withSysctl(name, value string) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{SecurityContext: &corev1.PodSecurityContext{Sysctls: []corev1.Sysctl{{Name: name, Value: value}}}}}
}

func newSandbox(t *testing.T) *Sandbox {
	s := At(filepath.Join(t.TempDir(), "pins"), filepath.Join(t.TempDir(), "etc"))
	t.Cleanup(func() {
		must(t, s.Remove())
		must(t, s.Remove())
		if mounts, _ := os.ReadFile("/proc/self/mounts"); strings.Contains(string(mounts), s.pins) {
			t.Errorf("still mounted:\n%s", mounts)
		}
	})
	return s
}

func inside(t *testing.T, s *Sandbox, ns namespace, work func() error) {
	t.Helper()
	must(t, onOwnThread([]namespace{ns}, func() error {
		if err := enter(filepath.Join(s.pins, ns.file), ns); err != nil {
			return err
		}
		return work()
	}))
}

func TestASandboxHasItsOwnNameSysctlsAndLoopback(t *testing.T) {
	const path = "/proc/sys/net/ipv4/tcp_fin_timeout"
	s, pod := newSandbox(t), withSysctl("net.ipv4.tcp_fin_timeout", "17")
	must(t, s.Create(pod, "web"))

	var name string
	var timeout []byte
	var listener net.Listener
	inside(t, s, uts, func() (err error) { name, err = os.Hostname(); return err })
	inside(t, s, network, func() (err error) { timeout, err = os.ReadFile(path); return err })
	hostName, _ := os.Hostname()
	hostTimeout, _ := os.ReadFile(path)
	if name != "web" || string(timeout) != "17\n" || hostName == name || string(hostTimeout) == string(timeout) {
		t.Errorf("the pod has %q and %q, and the host %q and %q", name, timeout, hostName, hostTimeout)
	}

	inside(t, s, network, func() (err error) {
		if err = netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}); err == nil {
			listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp4", "127.0.0.1:9000")
		}
		return err
	})
	conn, err := s.Dial(t.Context(), pod, 9000)
	must(t, err)
	must(t, conn.Close())
	if _, err := s.Dial(t.Context(), &corev1.Pod{Spec: corev1.PodSpec{HostNetwork: true}}, 9000); err == nil {
		t.Error("the host reaches the pod's loopback")
	}
	must(t, listener.Close())
}

func TestOnlyASandboxThatIsSetUpHasAnAddress(t *testing.T) {
	s, want := newSandbox(t), netip.MustParseAddr("10.244.0.7")
	must(t, s.Create(&corev1.Pod{}, "web"))
	if _, _, ok := s.Address(); ok {
		t.Error("a half-made sandbox has an address")
	}
	must(t, s.SetUp(want, []byte("hosts"), []byte("servers")))
	if got, _, ok := At(s.pins, s.etc).Address(); !ok || got != want {
		t.Errorf("found %v, %v", got, ok)
	}
}

func TestSysctlsThatReachBeyondThePodAreRefused(t *testing.T) {
	onHost := withSysctl("net.ipv4.tcp_syncookies", "0")
	onHost.Spec.HostNetwork = true
	for _, pod := range []*corev1.Pod{onHost, withSysctl("vm.swappiness", "1"), withSysctl("net/ipv4/../../vm/swappiness", "1")} {
		if err := CheckSysctls(pod); err == nil {
			t.Errorf("%v is allowed", sysctlsOf(pod))
		}
	}
	must(t, CheckSysctls(withSysctl("kernel/shm_rmid_forced", "1")))
}
