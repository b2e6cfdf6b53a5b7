package testbed

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"wake/ops/isolate"
)

// Host is one machine of a site. Its methods are for the test's own goroutine.
type Host struct {
	Name, IP string
	// DataDir outlasts a power cut.
	DataDir string

	site    *Site
	subnet  Subnet
	number  int
	machine *isolate.Machine // nil while the power is off

	args   []string // of its wake command
	wake   *exec.Cmd
	exited chan struct{}
}

// Host adds a machine that is powered on and runs nothing. If the test fails, it shows what wake printed there.
func (s *Site) Host(name string, subnet Subnet) *Host {
	s.t.Helper()
	h := &Host{Name: name, DataDir: filepath.Join(s.Home, name), site: s, subnet: subnet, number: len(s.hosts) + 1}
	h.IP, s.hosts = fmt.Sprintf("%s.%d", subnet, h.number), append(s.hosts, h)
	must(s.t, os.Mkdir(h.DataDir, 0o711))
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("the log of %s:\n%s", name, h.Log())
		}
	})
	h.PowerOn()
	return h
}

// URL is that of the host's API, if it is a server.
func (h *Host) URL() string { return "https://" + h.IP + ":6443" }

// Network is the host's own, until it is powered off.
func (h *Host) Network() isolate.Network { return h.machine.Network() }

// LeaveMemory limits the host to what it holds now and that many bytes more, until it is powered off.
func (h *Host) LeaveMemory(bytes int64) { h.machine.LeaveMemory(h.site.t, bytes) }

// Kill ends the host's processes that have a name. There must be one.
func (h *Host) Kill(name string) { h.machine.Kill(h.site.t, name) }

// Up starts a cluster on the host, and waits for its API.
func (h *Host) Up(flags ...string) {
	h.site.t.Helper()
	h.Start(append([]string{"up", "--kubeconfig", h.site.Kubeconfig}, flags...)...)
	h.site.Await("default", "get serviceaccount default -o jsonpath={.metadata.name}")
}

// Join starts the host as an "agent" or a "server" of another's cluster, with a new token. It does not wait.
func (h *Host) Join(server *Host, role string, flags ...string) {
	h.site.t.Helper()
	h.Start(append([]string{"join", server.URL(), "--token", h.site.Wake("token create --role " + role)}, flags...)...)
}

// Start runs wake in the background, with the host's address and data directory. With no arguments, it takes the last again.
func (h *Host) Start(args ...string) {
	t := h.site.t
	t.Helper()
	if len(args) > 0 {
		h.args = append([]string{args[0], "--data-dir", h.DataDir, "--advertise-address", h.IP}, args[1:]...)
	}
	log, err := os.OpenFile(h.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	defer log.Close()
	wake, exited := h.site.Command(context.Background(), h.args...), make(chan struct{})
	wake.Stdout, wake.Stderr = log, log
	must(t, h.machine.Start(wake))
	h.wake, h.exited = wake, exited
	go func() {
		_ = wake.Wait()
		close(exited)
	}()
}

// Signal sends one to wake alone, such as SIGSTOP or SIGCONT.
func (h *Host) Signal(signal syscall.Signal) {
	_ = h.wake.Process.Signal(signal) // it may have ended already
}

// Stop signals wake, and waits for it to end. Its pods go on.
func (h *Host) Stop(signal syscall.Signal) *os.ProcessState {
	h.Signal(signal)
	<-h.exited
	return h.wake.ProcessState
}

// Exited is closed when the wake that was last started has ended.
func (h *Host) Exited() <-chan struct{} { return h.exited }

// Log is all that wake has printed on the host.
func (h *Host) Log() string {
	log, _ := os.ReadFile(h.logPath()) // there is none before the first start
	return string(log)
}

func (h *Host) logPath() string { return h.DataDir + ".log" }

// Run runs a command line on the host, which is split at spaces and must succeed. The word wake is the binary under test.
func (h *Host) Run(line string) string {
	t := h.site.t
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	words := strings.Fields(line)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	if words[0] == "wake" {
		cmd = h.site.Command(ctx, words[1:]...)
	}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	must(t, h.machine.Start(cmd))
	if err := cmd.Wait(); err != nil {
		t.Fatalf("on %s, %s: %v: %s", h.Name, line, err, &output)
	}
	return output.String()
}

// Cut makes the switch drop all that the host sends or is sent. The host's own link stays up.
func (h *Host) Cut() { h.site.Router.Run(h.site.t, "ip link set "+h.port()+" nomaster") }

// Heal undoes Cut.
func (h *Host) Heal() {
	h.site.Router.Run(h.site.t, fmt.Sprintf("ip link set %s master %s", h.port(), h.subnet))
}

// PowerOff ends all of the host's processes, and no peer is told. Its links, rules, mounts and /run are lost.
func (h *Host) PowerOff() {
	h.site.t.Helper()
	h.site.unplug(h.port())
	h.machine.PowerOff(h.site.t)
	h.machine = nil
}

// PowerOn boots the host, and starts wake as it was last started, if it was.
func (h *Host) PowerOn() {
	h.site.t.Helper()
	h.machine = isolate.Boot(h.site.t, h.Name)
	h.site.plugIn(h.port(), h.Network(), h.subnet, h.number)
	if h.args != nil {
		h.Start()
	}
}

func (h *Host) port() string { return fmt.Sprint("port", h.number) }
