// Package sandbox makes what the containers of a pod share: its network, IPC and UTS namespaces, /dev/shm, and the
// files that name it.
//
// No process holds the namespaces. Each is pinned by a bind mount, so a sandbox outlives the agent but not a boot.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
)

// Files in the folder of pins.
const (
	shmFile = "shm"
	// addressFile is written last, so a sandbox without one is half made.
	addressFile = "address"
)

// Sandbox is the place of one pod's sandbox, whether or not that exists.
type Sandbox struct {
	pins, etc string
}

// At locates a sandbox. Its folder of pins must not survive a boot. etc belongs on a disk, as containers can write to it.
func At(pins, etc string) *Sandbox { return &Sandbox{pins: pins, etc: etc} }

// Create makes the namespaces that the pod does not share with the host, and empty files for SetUp to fill.
// Containers may be created in it from then on, but should start only after SetUp.
func (s *Sandbox) Create(pod *corev1.Pod, hostname string) error {
	if err := s.create(pod, hostname); err != nil {
		return fmt.Errorf("cannot create the sandbox: %w", err)
	}
	return nil
}

func (s *Sandbox) create(pod *corev1.Pod, hostname string) error {
	if err := errors.Join(os.MkdirAll(s.pins, 0o700), os.MkdirAll(s.etc, 0o700)); err != nil {
		return err
	}
	if err := errors.Join(s.write("hostname", []byte(hostname+"\n")), s.write("hosts", nil), s.write("resolv.conf", nil)); err != nil {
		return err
	}
	if !pod.Spec.HostIPC {
		shm := filepath.Join(s.pins, shmFile)
		if err := os.Mkdir(shm, 0o700); err != nil {
			return err
		}
		if err := unix.Mount("shm", shm, "tmpfs", unix.MS_NOEXEC|unix.MS_NOSUID|unix.MS_NODEV, "mode=1777,size=64m"); err != nil {
			return fmt.Errorf("mounting /dev/shm: %w", err)
		}
	}
	return s.pin(pod, hostname)
}

// write changes a file in place, which is what containers that have it mounted will see.
func (s *Sandbox) write(name string, content []byte) (err error) {
	file, err := os.OpenFile(filepath.Join(s.etc, name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	// Truncating to nothing first would make ext4 flush the file when it is closed.
	_, err = file.Write(content)
	if err == nil && len(content) > 0 {
		err = file.Truncate(int64(len(content)))
	}
	return errors.Join(err, file.Chmod(0o644))
}

// SetUp completes the sandbox, once its network is attached.
func (s *Sandbox) SetUp(address netip.Addr, hosts, resolvConf []byte) error {
	err := errors.Join(s.write("hosts", hosts), s.write("resolv.conf", resolvConf))
	if err == nil {
		err = os.WriteFile(filepath.Join(s.pins, addressFile), []byte(address.String()), 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot complete the sandbox: %w", err)
	}
	return nil
}

// Address gives the pod's address and the time of SetUp, if the sandbox is complete.
func (s *Sandbox) Address() (address netip.Addr, since time.Time, ok bool) {
	path := filepath.Join(s.pins, addressFile)
	info, err := os.Stat(path)
	if err != nil {
		return address, since, false
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return address, since, false
	}
	address, err = netip.ParseAddr(string(text))
	return address, info.ModTime(), err == nil
}

// Network is the path of the pod's network namespace.
func (s *Sandbox) Network() string { return filepath.Join(s.pins, network.file) }

// Namespaces lists the namespaces for the pod's containers to join.
func (s *Sandbox) Namespaces(pod *corev1.Pod) []specs.LinuxNamespace {
	var joined []specs.LinuxNamespace
	for _, ns := range namespacesOf(pod) {
		joined = append(joined, specs.LinuxNamespace{Type: ns.oci, Path: filepath.Join(s.pins, ns.file)})
	}
	return joined
}

// Mounts lists what the sandbox puts into a container.
func (s *Sandbox) Mounts(pod *corev1.Pod, readOnlyRoot bool) []specs.Mount {
	shm, access := filepath.Join(s.pins, shmFile), "rw"
	if pod.Spec.HostIPC {
		shm = "/dev/shm"
	}
	if readOnlyRoot {
		access = "ro"
	}
	bind := func(source, destination, access string) specs.Mount {
		return specs.Mount{Type: "bind", Source: source, Destination: destination, Options: []string{"rbind", "rprivate", access}}
	}
	return []specs.Mount{
		bind(shm, "/dev/shm", "rw"),
		bind(filepath.Join(s.etc, "hosts"), "/etc/hosts", "rw"),
		bind(filepath.Join(s.etc, "hostname"), "/etc/hostname", access),
		bind(filepath.Join(s.etc, "resolv.conf"), "/etc/resolv.conf", access),
	}
}

// Dial connects to a TCP port on the pod's own loopback.
func (s *Sandbox) Dial(ctx context.Context, pod *corev1.Pod, port uint16) (conn net.Conn, err error) {
	// Literal addresses keep the dialer on this thread, and so in this namespace.
	dial := func() error {
		var dialer net.Dialer
		var err4, err6 error
		if conn, err4 = dialer.DialContext(ctx, "tcp4", fmt.Sprintf("127.0.0.1:%d", port)); err4 == nil {
			return nil
		}
		if conn, err6 = dialer.DialContext(ctx, "tcp6", fmt.Sprintf("[::1]:%d", port)); err6 == nil {
			return nil
		}
		return err4
	}
	if pod.Spec.HostNetwork {
		err = dial()
		return conn, err
	}
	err = onOwnThread([]namespace{network}, func() error {
		if err := enter(s.Network(), network); err != nil {
			return err
		}
		return dial()
	})
	return conn, err
}

// Remove takes away whatever there is of the sandbox.
func (s *Sandbox) Remove() error {
	if err := s.remove(); err != nil {
		return fmt.Errorf("cannot remove the sandbox: %w", err)
	}
	return nil
}

func (s *Sandbox) remove() error {
	if err := os.RemoveAll(filepath.Join(s.pins, addressFile)); err != nil {
		return err
	}
	for _, name := range []string{network.file, ipc.file, uts.file, shmFile} {
		err := unix.Unmount(filepath.Join(s.pins, name), unix.MNT_DETACH)
		if err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("unmounting %s: %w", name, err)
		}
	}
	return errors.Join(os.RemoveAll(s.pins), os.RemoveAll(s.etc))
}
