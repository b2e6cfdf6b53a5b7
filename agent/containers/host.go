package containers

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/containerd/containerd/v2/pkg/cap"
	"golang.org/x/sys/unix"
)

const cgroupRoot = "/sys/fs/cgroup"

// maxOpenFiles is as much as containers get: some programs size their tables by the limit.
const maxOpenFiles = 1 << 20

// host is what this machine, and this process on it, can give a container.
type host struct {
	capabilities []string
	// minOOMScoreAdj is as low as oom_score_adj may be set: going below one's own takes CAP_SYS_RESOURCE.
	minOOMScoreAdj int
	memory         int64 // bytes
	unified        bool  // cgroup v2
	// These say which controls the kernel has. Asking runc for another would fail every container.
	sharesCPU, limitsSwap, killsGroups bool
	openFiles                          uint64
}

func prepareHost() (h host, err error) {
	if h.capabilities, err = cap.Current(); err != nil {
		return h, fmt.Errorf("cannot read this process's capabilities: %w", err)
	}
	if h.minOOMScoreAdj = -1000; !slices.Contains(h.capabilities, "CAP_SYS_RESOURCE") || inUserNamespace() {
		if h.minOOMScoreAdj, err = readNumber("/proc/self/oom_score_adj"); err != nil {
			return h, err
		}
	}
	var system unix.Sysinfo_t
	var cgroups unix.Statfs_t
	var files unix.Rlimit
	if err := errors.Join(unix.Sysinfo(&system), unix.Statfs(cgroupRoot, &cgroups), unix.Getrlimit(unix.RLIMIT_NOFILE, &files)); err != nil {
		return h, fmt.Errorf("cannot inspect this machine's memory, limits and %s: %w", cgroupRoot, err)
	}
	h.memory, h.openFiles = int64(system.Totalram)*int64(system.Unit), min(files.Max, maxOpenFiles)
	if h.unified = cgroups.Type == unix.CGROUP2_SUPER_MAGIC; !h.unified {
		h.sharesCPU, h.limitsSwap = true, exists(filepath.Join(cgroupRoot, "memory", "memory.memsw.limit_in_bytes"))
		return h, nil
	}
	if err := delegateControllers(cgroupRoot); err != nil {
		return h, fmt.Errorf("cannot prepare %s for containers: %w", cgroupRoot, err)
	}
	has := func(control string) bool { return exists(filepath.Join(cgroupRoot, Namespace, control)) }
	h.sharesCPU, h.limitsSwap, h.killsGroups = has("cpu.weight"), has("memory.swap.max"), has("memory.oom.group")
	return h, nil
}

func inUserNamespace() bool {
	ids, err := os.ReadFile("/proc/self/uid_map")
	return err == nil && !slices.Equal(strings.Fields(string(ids)), []string{"0", "0", "4294967295"})
}

// delegateControllers makes Wake's cgroup on a v2 hierarchy, with the controllers that limits need.
func delegateControllers(root string) error {
	available, err := os.ReadFile(filepath.Join(root, "cgroup.controllers"))
	if err != nil {
		return err
	}
	for _, controller := range strings.Fields(string(available)) {
		if controller != "cpu" && controller != "memory" && controller != "pids" {
			continue
		}
		if err := enableController(root, controller); err != nil {
			return fmt.Errorf("enabling the %s controller: %w", controller, err)
		}
	}
	return os.MkdirAll(filepath.Join(root, Namespace), 0o755)
}

// enableController first empties a root that is only that of a cgroup namespace, as inside a container: such a cgroup
// cannot both hold processes and pass controllers on. It tries again because the processes may fork meanwhile.
func enableController(root, controller string) (err error) {
	for range 10 {
		if exists(filepath.Join(root, "cgroup.type")) {
			if err := moveProcesses(root, filepath.Join(root, "init")); err != nil {
				return err
			}
		}
		if err = os.WriteFile(filepath.Join(root, "cgroup.subtree_control"), []byte("+"+controller), 0); !errors.Is(err, unix.EBUSY) {
			break
		}
	}
	return err
}

func moveProcesses(from, to string) error {
	pids, err := os.ReadFile(filepath.Join(from, "cgroup.procs"))
	if err != nil {
		return err
	}
	for _, pid := range strings.Fields(string(pids)) {
		if err := os.MkdirAll(to, 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(to, "cgroup.procs"), []byte(pid), 0); err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}

// ranOutOfMemory reports whether the kernel killed a process of the container. Its cgroup lasts until its task is
// deleted, so this also knows of kills that happened while no agent ran.
func (h host) ranOutOfMemory(id string) bool {
	path := filepath.Join(cgroupRoot, "memory", Namespace, id, "memory.oom_control")
	if h.unified {
		path = filepath.Join(cgroupRoot, Namespace, id, "memory.events")
	}
	counters, err := os.ReadFile(path)
	return err == nil && strings.Contains(string(counters), "oom_kill ") && !strings.Contains(string(counters), "oom_kill 0\n")
}

// RemoveCgroups removes Wake's cgroup from every hierarchy. It must hold no process.
func RemoveCgroups() (err error) {
	for _, pattern := range []string{Namespace + "/*", Namespace, "*/" + Namespace + "/*", "*/" + Namespace} {
		paths, _ := filepath.Glob(filepath.Join(cgroupRoot, pattern)) // only a bad pattern fails
		for _, path := range paths {
			if failure := unix.Rmdir(path); failure != nil && !errors.Is(failure, unix.ENOTDIR) && !errors.Is(failure, fs.ErrNotExist) {
				err = errors.Join(err, fmt.Errorf("cannot remove cgroup %s: %w", path, failure))
			}
		}
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readNumber(path string) (int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}
