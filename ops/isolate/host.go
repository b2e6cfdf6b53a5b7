package isolate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// prepareHost turns fresh namespaces into something like a machine that has just booted.
func prepareHost(name, cgroup string) error {
	hierarchies, err := findHierarchies()
	if err != nil {
		return err
	}
	if err := enterCgroups(hierarchies, cgroup); err != nil {
		return err
	}
	if err := mountAll(hierarchies); err != nil {
		return err
	}
	if err := delegate(hierarchies); err != nil {
		return err
	}
	if err := unix.Sethostname([]byte(name)); err != nil {
		return fmt.Errorf("cannot set the host name: %w", err)
	}
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}); err != nil {
		return fmt.Errorf("cannot bring up loopback: %w", err)
	}
	return forgetTheOutside()
}

func mountAll(hierarchies []hierarchy) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot make mounts private: %w", err)
	}
	if err := unix.Unmount("/sys", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("cannot unmount /sys: %w", err)
	}
	type filesystem struct{ kind, dir, options string }
	all := []filesystem{{"proc", "/proc", ""}, {"tmpfs", "/run", "mode=755"}, {"sysfs", "/sys", ""}}
	if len(hierarchies) > 0 && hierarchies[0].mountpoint != cgroupRoot {
		all = append(all, filesystem{"tmpfs", cgroupRoot, "mode=755"})
	}
	for _, h := range hierarchies {
		all = append(all, filesystem{h.filesystem, h.mountpoint, h.options})
	}
	for _, fs := range all {
		if err := os.MkdirAll(fs.dir, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(fs.kind, fs.dir, fs.kind, 0, fs.options); err != nil {
			return fmt.Errorf("cannot mount %s: %w", fs.dir, err)
		}
	}
	if err := hideKubelet(); err != nil {
		return fmt.Errorf("cannot hide the machine's /var/lib/kubelet: %w", err)
	}
	// Shared as under systemd, so that volumes can propagate mounts; the machine's own are no longer peers.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""); err != nil {
		return fmt.Errorf("cannot make mounts shared: %w", err)
	}
	return nil
}

// hideKubelet gives the host a /var/lib of its own, with all the machine's folders in it but the one where agents meet
// CSI drivers. To mount over that one, it would have to be made on the machine.
func hideKubelet() error {
	const lib = "/var/lib"
	original, err := os.Open(lib)
	if err != nil {
		return err
	}
	defer original.Close()
	names, err := original.Readdirnames(-1)
	if err = errors.Join(err, unix.Mount("tmpfs", lib, "tmpfs", 0, "mode=755")); err != nil {
		return err
	}
	for _, name := range names {
		source, target := fmt.Sprintf("/proc/self/fd/%d/%s", original.Fd(), name), filepath.Join(lib, name)
		if info, err := os.Stat(source); err != nil || !info.IsDir() || name == "kubelet" {
			continue
		}
		if err := errors.Join(os.Mkdir(target, 0o755), unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")); err != nil {
			return err
		}
	}
	return nil
}

// forgetTheOutside drops the variables that name a proxy or a cluster, none of which can be reached from here.
func forgetTheOutside() error {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if name == "KUBECONFIG" || strings.HasSuffix(strings.ToLower(name), "_proxy") {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	return nil
}
