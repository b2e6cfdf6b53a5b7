package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
)

// namespace is a type of namespace, by the names that /proc, the kernel and OCI give it.
type namespace struct {
	file string
	flag int
	oci  specs.LinuxNamespaceType
}

var (
	network = namespace{"net", unix.CLONE_NEWNET, specs.NetworkNamespace}
	ipc     = namespace{"ipc", unix.CLONE_NEWIPC, specs.IPCNamespace}
	uts     = namespace{"uts", unix.CLONE_NEWUTS, specs.UTSNamespace}
)

func (ns namespace) current() string { return "/proc/thread-self/ns/" + ns.file }

func namespacesOf(pod *corev1.Pod) []namespace {
	var own []namespace
	if !pod.Spec.HostNetwork {
		own = append(own, network, uts)
	}
	if !pod.Spec.HostIPC {
		own = append(own, ipc)
	}
	return own
}

// pin creates the pod's namespaces, configures them from inside, and mounts each on a file.
func (s *Sandbox) pin(pod *corev1.Pod, hostname string) error {
	own := namespacesOf(pod)
	return onOwnThread(own, func() error {
		for _, ns := range own {
			path := filepath.Join(s.pins, ns.file)
			if err := unix.Unshare(ns.flag); err != nil {
				return fmt.Errorf("creating the %s namespace: %w", ns.oci, err)
			}
			if err := os.WriteFile(path, nil, 0o600); err != nil {
				return err
			}
			if err := unix.Mount(ns.current(), path, "", unix.MS_BIND, ""); err != nil {
				return fmt.Errorf("pinning the %s namespace: %w", ns.oci, err)
			}
		}
		if !pod.Spec.HostNetwork {
			if err := unix.Sethostname([]byte(hostname)); err != nil {
				return fmt.Errorf("setting the host name to %q: %w", hostname, err)
			}
		}
		return setSysctls(pod)
	})
}

// onOwnThread runs work on a thread that does nothing else meanwhile, and that work may move to other namespaces.
func onOwnThread(changed []namespace, work func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// /proc/self shows the first thread to everyone. Holding it makes the next goroutine take another.
			done <- onOwnThread(changed, work)
			runtime.UnlockOSThread()
			return
		}
		restored, err := restoring(changed, work)
		if restored {
			runtime.UnlockOSThread() // otherwise the thread ends with this goroutine
		}
		done <- err
	}()
	return <-done
}

func restoring(changed []namespace, work func() error) (restored bool, err error) {
	if len(changed) == 0 {
		return true, work()
	}
	ns := changed[0]
	original, err := os.Open(ns.current())
	if err != nil {
		return true, err
	}
	restored, err = restoring(changed[1:], work)
	failure := unix.Setns(int(original.Fd()), ns.flag)
	return restored && failure == nil, errors.Join(err, failure, original.Close())
}

func enter(path string, ns namespace) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("the pod has no %s namespace: %w", ns.oci, err)
	}
	return errors.Join(unix.Setns(int(file.Fd()), ns.flag), file.Close())
}
