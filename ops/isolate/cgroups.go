package isolate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// initScope holds a host's own processes in a v2 tree.
	initScope = "init.scope"
)

// hierarchy is one mounted cgroup tree: v1 has several, and v2 one.
type hierarchy struct {
	filesystem, mountpoint, options string
	// parent is the directory in which the tests' cgroup is made.
	parent string
}

// unified reports whether this is a host with cgroup v2 alone.
func (h hierarchy) unified() bool { return h.mountpoint == cgroupRoot }

func findHierarchies() ([]hierarchy, error) {
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2"))
	if err != nil {
		return nil, fmt.Errorf("cannot list cgroup mounts: %w", err)
	}
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	return hierarchiesOf(mounts, string(membership)), nil
}

// hierarchiesOf pairs each line of /proc/self/cgroup with its mount.
func hierarchiesOf(mounts []*mountinfo.Info, membership string) []hierarchy {
	var all []hierarchy
	for line := range strings.Lines(membership) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, path, _ := strings.Cut(rest, ":")
		i := slices.IndexFunc(mounts, func(m *mountinfo.Info) bool { return holds(m, controllers) })
		if i < 0 {
			continue
		}
		m := mounts[i]
		h := hierarchy{filesystem: m.FSType, mountpoint: m.Mountpoint, options: controllers, parent: m.Mountpoint}
		// In v2 a cgroup with processes cannot pass controllers down, so only the root will do as a parent.
		if !h.unified() {
			h.parent = filepath.Join(m.Mountpoint, strings.TrimPrefix(path, m.Root))
		}
		all = append(all, h)
	}
	return all
}

func holds(m *mountinfo.Info, controllers string) bool {
	if !strings.HasPrefix(m.Mountpoint, cgroupRoot) {
		return false
	}
	if controllers == "" {
		return m.FSType == "cgroup2"
	}
	first, _, _ := strings.Cut(controllers, ",")
	return m.FSType == "cgroup" && slices.Contains(strings.Split(m.VFSOptions, ","), first)
}

// enterCgroups moves this process into a new cgroup, and makes that the root as the calling thread sees it.
func enterCgroups(hierarchies []hierarchy, name string) error {
	for _, h := range hierarchies {
		if h.unified() {
			passControllersDown(h.parent)
		}
		if err := enter(filepath.Join(h.parent, name)); err != nil {
			return err
		}
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("cannot make a cgroup namespace: %w", err)
	}
	return nil
}

func enter(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	// A v1 cpuset starts with no CPU and no memory, and takes no process until it has some.
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		inherited, err := os.ReadFile(filepath.Join(dir, "..", file))
		if err != nil {
			continue
		}
		if err := os.WriteFile(filepath.Join(dir, file), inherited, 0); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("0"), 0)
}

// delegate empties the new root of a v2 tree, so that containers below it can have controllers.
func delegate(hierarchies []hierarchy) error {
	if !slices.ContainsFunc(hierarchies, hierarchy.unified) {
		return nil
	}
	if err := enter(filepath.Join(cgroupRoot, initScope)); err != nil {
		return err
	}
	passControllersDown(cgroupRoot)
	return nil
}

// passControllersDown enables what it can. A test that needs a controller which is missing will say so.
func passControllersDown(dir string) {
	available, _ := os.ReadFile(filepath.Join(dir, "cgroup.controllers"))
	for controller := range strings.FieldsSeq(string(available)) {
		_ = os.WriteFile(filepath.Join(dir, "cgroup.subtree_control"), []byte("+"+controller), 0)
	}
}

func removeCgroups(hierarchies []hierarchy, name string) error {
	var errs []error
	for _, h := range hierarchies {
		errs = append(errs, removeCgroup(filepath.Join(h.parent, name), time.Now().Add(10*time.Second)))
	}
	return errors.Join(errs...)
}

// removeCgroup removes a tree of cgroups, which stay busy for a moment after their last process has died.
func removeCgroup(dir string, deadline time.Time) error {
	children, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, child := range children {
		if child.IsDir() {
			if err := removeCgroup(filepath.Join(dir, child.Name()), deadline); err != nil {
				return err
			}
		}
	}
	for {
		err := os.Remove(dir)
		if !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}
