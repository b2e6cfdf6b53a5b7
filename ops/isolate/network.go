package isolate

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// Network is the path at which a network namespace is pinned.
type Network string

// Host is the network in which the tests run.
const Host Network = "/proc/1/ns/net"

// The two ends of the cable that Neighbour lays, from a range that is reserved for examples.
const (
	HostIP      = "192.0.2.1"
	NeighbourIP = "192.0.2.2"
)

// NewNetwork makes an empty network namespace that lasts for one test.
func NewNetwork(t testing.TB) Network {
	t.Helper()
	n := Network("/run/network-" + rand.Text())
	if err := os.WriteFile(string(n), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Unpin)
	err := onSpareThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		return unix.Mount("/proc/thread-self/ns/net", string(n), "", unix.MS_BIND, "")
	})
	if err != nil {
		t.Fatalf("cannot make a network namespace: %v", err)
	}
	return n
}

// Unpin ends the namespace and leaves a plain file in its place, as a reboot does.
func (n Network) Unpin() { _ = unix.Unmount(string(n), unix.MNT_DETACH) }

// Do calls f inside the namespace, where the sockets that it opens then stay.
func (n Network) Do(f func() error) error {
	return onSpareThread(func() error {
		handle, err := netns.GetFromPath(string(n))
		if err != nil {
			return err
		}
		if err := errors.Join(netns.Set(handle), handle.Close()); err != nil {
			return err
		}
		return f()
	})
}

// Run runs a command line, which is split at spaces, inside the namespace, and returns its output.
// It also works in a cleanup.
func (n Network) Run(t testing.TB, line string) string {
	t.Helper()
	words := strings.Fields(line)
	var output []byte
	err := n.Do(func() (err error) {
		output, err = exec.CommandContext(context.WithoutCancel(t.Context()), words[0], words[1:]...).CombinedOutput()
		return err
	})
	if err != nil {
		t.Fatalf("%s: %v: %s", line, err, output)
	}
	return string(output)
}

// onSpareThread lets f change its thread's namespaces: a thread that is never unlocked ends with its goroutine.
func onSpareThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() { // the first thread cannot end, and /proc/self shows its namespaces
			defer runtime.UnlockOSThread()
			done <- onSpareThread(f)
			return
		}
		done <- f()
	}()
	return <-done
}

// Neighbour is another machine, at NeighbourIP, on a cable to HostIP. It knows no other route.
func Neighbour(t testing.TB) Network {
	t.Helper()
	n := NewNetwork(t)
	n.Run(t, "ip link add eth0 up type veth peer name uplink netns 1")
	t.Cleanup(func() { Host.Run(t, "ip link delete uplink") })
	n.Run(t, "ip address add "+NeighbourIP+"/24 dev eth0")
	n.Run(t, "ip link set lo up")
	Host.Run(t, "ip address add "+HostIP+"/24 dev uplink")
	Host.Run(t, "ip link set uplink up")
	return n
}

// EachIPTables runs a test once with each back end of iptables on PATH.
func EachIPTables(t *testing.T, test func(t *testing.T)) {
	for _, backEnd := range []string{"nft", "legacy"} {
		t.Run(backEnd, func(t *testing.T) {
			dir := t.TempDir()
			for _, suffix := range []string{"", "-restore", "-save"} {
				program, err := exec.LookPath("iptables-" + backEnd + suffix)
				if err != nil {
					t.Fatalf(`%v; run "make test"`, err)
				}
				if err := os.Symlink(program, filepath.Join(dir, "iptables"+suffix)); err != nil {
					t.Fatal(err)
				}
			}
			t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
			test(t)
		})
	}
}
