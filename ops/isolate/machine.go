package isolate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// pinnedCgroups is a machine's cgroup namespace. Only one thread of its first process is in that, so /proc/1 does not lead there.
const pinnedCgroups = "/run/cgroup-namespace"

// Machine is a further host beside that of the tests, with a network, mounts, processes, cgroups and /run of its own.
// It shares their files, and has no link but loopback.
type Machine struct {
	init        *exec.Cmd
	cgroup      string
	hierarchies []hierarchy
}

// Boot starts a machine with that host name, which lasts until PowerOff or the end of the test.
func Boot(t testing.TB, name string) *Machine {
	t.Helper()
	hierarchies, err := findHierarchies()
	if err != nil {
		t.Fatal(err)
	}
	m := &Machine{init: exec.CommandContext(context.Background(), self(), name), cgroup: name + "-" + rand.Text(), hierarchies: hierarchies}
	m.init.Env = append(os.Environ(), stageVariable+"="+stageMachine, cgroupVariable+"="+m.cgroup)
	m.init.Stderr, m.init.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Cloneflags: hostNamespaces}
	booted, err := m.init.StdoutPipe()
	if err == nil {
		err = m.init.Start()
	}
	if err == nil {
		t.Cleanup(func() { m.PowerOff(t) })
		_, err = io.ReadFull(booted, make([]byte, 1))
	}
	if err != nil {
		t.Fatalf("cannot boot %s: %v", name, err)
	}
	return m
}

// runMachine is a machine's process 1. It prints a line once the machine is ready, and then only reaps orphans.
func runMachine(name, cgroup string) error {
	runtime.LockOSThread()
	if err := prepareHost(name, cgroup); err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(pinnedCgroups, nil, 0o600), unix.Mount("/proc/thread-self/ns/cgroup", pinnedCgroups, "", unix.MS_BIND, "")); err != nil {
		return fmt.Errorf("cannot pin the cgroup namespace: %w", err)
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	fmt.Println()
	for {
		if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			<-exits
		}
	}
}

// PowerOff ends every process of the machine at once. Unlike a true power cut, it loses no write that was not synced.
// Each command that was started on the machine must be being waited for.
func (m *Machine) PowerOff(t testing.TB) {
	t.Helper()
	if m.init.ProcessState != nil {
		return
	}
	_ = m.init.Process.Kill()
	_ = m.init.Wait() // it reports the signal
	if err := removeCgroups(m.hierarchies, m.cgroup); err != nil {
		t.Errorf("cannot remove a machine's cgroups: %v", err)
	}
}

// Network is the machine's own.
func (m *Machine) Network() Network { return Network(namespaceOf(m.pid(), "net")) }

func (m *Machine) pid() string { return strconv.Itoa(m.init.Process.Pid) }

func namespaceOf(pid, kind string) string { return filepath.Join("/proc", pid, "ns", kind) }

// LeaveMemory bounds all of the machine's processes together: to what the kernel cannot take back from them now, and that much more.
func (m *Machine) LeaveMemory(t testing.TB, bytes int64) {
	t.Helper()
	for _, h := range m.hierarchies {
		dir, control, held := filepath.Join(h.parent, m.cgroup), "memory.limit_in_bytes", []string{"total_rss", "total_shmem"}
		if h.unified() {
			control, held = "memory.max", []string{"anon", "shmem"}
		}
		stat, err := os.ReadFile(filepath.Join(dir, "memory.stat"))
		if err != nil {
			continue
		}
		for line := range strings.Lines(string(stat)) {
			name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
			if size, err := strconv.ParseInt(number, 10, 64); err == nil && slices.Contains(held, name) {
				bytes += size
			}
		}
		if err := os.WriteFile(filepath.Join(dir, control), []byte(strconv.FormatInt(bytes, 10)), 0); err != nil {
			t.Fatal(err)
		}
		return
	}
	t.Fatal("no cgroup of the machine takes a limit on memory")
}

// Kill ends the machine's processes that have a name. There must be one.
func (m *Machine) Kill(t testing.TB, name string) {
	t.Helper()
	killed := false
	names, _ := filepath.Glob(filepath.Join("/proc", m.pid(), "root/proc/[0-9]*/comm")) // only a bad pattern fails
	for _, path := range names {
		if found, _ := os.ReadFile(path); string(found) != name+"\n" {
			continue
		}
		// A process's folder is a handle on it, whatever its id is outside the machine.
		if process, err := os.Open(filepath.Dir(path)); err == nil {
			killed = errors.Join(unix.PidfdSendSignal(int(process.Fd()), unix.SIGKILL, nil, 0), process.Close()) == nil || killed
		}
	}
	if !killed {
		t.Fatalf("the machine runs no %s", name)
	}
}

// Start is cmd.Start on the machine. The process is the caller's child, to be signalled and waited for as any other.
func (m *Machine) Start(cmd *exec.Cmd) error {
	cmd.Env = append(cmd.Environ(), stageVariable+"="+stageEnter, cgroupVariable+"="+m.cgroup)
	cmd.Path, cmd.Args = self(), append([]string{self(), m.pid(), cmd.Path}, cmd.Args...)
	return onSpareThread(func() error {
		// A process is born into its PID namespace. It can enter the rest by itself.
		if err := join(namespaceOf(m.pid(), "pid")); err != nil {
			return err
		}
		return cmd.Start()
	})
}

// enterMachine becomes a program on the machine whose first process has that id.
func enterMachine(pid, cgroup, program string, args []string) error {
	runtime.LockOSThread() // the program takes over this thread's namespaces
	hierarchies, err := findHierarchies()
	dir, dirErr := os.Getwd()
	// Threads that share a root directory cannot enter a mount namespace.
	problems := []error{err, dirErr, unix.Unshare(unix.CLONE_FS)}
	for _, h := range hierarchies {
		home := filepath.Join(h.parent, cgroup)
		if h.unified() {
			home = filepath.Join(home, initScope)
		}
		problems = append(problems, os.WriteFile(filepath.Join(home, "cgroup.procs"), []byte("0"), 0))
	}
	for _, kind := range []string{"net", "uts", "ipc", "mnt"} { // mounts last, since they change /proc
		problems = append(problems, join(namespaceOf(pid, kind)))
	}
	problems = append(problems, join(pinnedCgroups), os.Chdir(dir), os.Unsetenv(stageVariable), os.Unsetenv(cgroupVariable))
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("cannot enter the machine: %w", err)
	}
	return syscall.Exec(program, args, os.Environ())
}

// join moves the calling thread into a namespace.
func join(path string) error {
	namespace, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(unix.Setns(int(namespace.Fd()), 0), namespace.Close())
}
