// Package isolate runs a package's tests on a host of their own, made of namespaces, so that they may start
// containers and change links, rules and mounts without touching the machine.
//
// The test binary runs three times over: outside, where it waits and then cleans up; as process 1 of the new
// namespaces, where it prepares them and reaps orphans; and as the tests themselves. These may Boot further hosts.
package isolate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

const (
	stageVariable  = "WAKE_ISOLATE_STAGE"
	cgroupVariable = "WAKE_ISOLATE_CGROUP"
	stageInit      = "init"
	stageTests     = "tests"
	stageMachine   = "machine"
	stageEnter     = "enter"
)

// hostNamespaces are those that a host's first process is born in. It makes its cgroup namespace itself.
const hostNamespaces = syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC

// Main is the body of TestMain. The tests get new network, mount, PID, UTS, IPC and cgroup namespaces, with
// loopback and no route out, an empty /run, and a TMPDIR and a cgroup of their own. Whatever they leave in any
// of these ends with them. Without root they fail.
func Main(m *testing.M) {
	var code int
	var err error
	switch os.Getenv(stageVariable) {
	case stageTests:
		code = m.Run()
	case stageInit:
		code, err = runInit()
	case stageMachine:
		err = runMachine(os.Args[1], os.Getenv(cgroupVariable))
	case stageEnter:
		err = enterMachine(os.Args[1], os.Getenv(cgroupVariable), os.Args[2], os.Args[3:])
	default:
		code, err = runOutside()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "isolate:", err)
		code = 1
	}
	os.Exit(code)
}

func runOutside() (code int, err error) {
	if os.Geteuid() != 0 {
		return 0, errors.New(`these tests make namespaces, which needs root; run "make test"`)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	defer stop()

	scratch, err := os.MkdirTemp("", "w") // short, because a socket's path may have only 107 bytes
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if err := os.Chmod(scratch, 0o777|os.ModeSticky); err != nil {
		return 0, err
	}
	hierarchies, err := findHierarchies()
	if err != nil {
		return 0, err
	}
	cgroup := "wake-test-" + filepath.Base(scratch)
	defer func() { err = errors.Join(err, removeCgroups(hierarchies, cgroup)) }()

	runtime.LockOSThread() // the death signal follows the thread that forked
	cmd := again(ctx, stageInit)
	cmd.Env = append(cmd.Env, cgroupVariable+"="+cgroup, "TMPDIR="+scratch, "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: hostNamespaces, Pdeathsig: syscall.SIGKILL}
	var exit *exec.ExitError
	if err := cmd.Run(); errors.As(err, &exit) {
		return max(exit.ExitCode(), 1), nil
	} else if err != nil {
		return 0, fmt.Errorf("cannot make namespaces: %w", err)
	}
	return 0, nil
}

// runInit is process 1. When it returns, the kernel kills all that the tests left running.
func runInit() (int, error) {
	runtime.LockOSThread() // only this thread enters the cgroup namespace, so it must be the one that forks
	if err := prepareHost("isolated", os.Getenv(cgroupVariable)); err != nil {
		return 0, err
	}
	tests := again(context.Background(), stageTests)
	if err := tests.Start(); err != nil {
		return 0, fmt.Errorf("cannot start the tests: %w", err)
	}
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 0, fmt.Errorf("cannot wait for the tests: %w", err)
		case pid != tests.Process.Pid:
		case status.Signaled():
			return 0, fmt.Errorf("the tests ended by a signal: %v", status.Signal())
		default:
			return status.ExitStatus(), nil
		}
	}
}

// again is this same program, at its next stage.
func again(ctx context.Context, stage string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, self(), os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), stageVariable+"="+stage)
	return cmd
}

func self() string {
	if path, err := os.Executable(); err == nil {
		return path
	}
	return os.Args[0]
}
