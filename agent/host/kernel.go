package host

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"wake/agent/podnet"
)

// cgroupProblems looks, below the root of a filesystem, for the controllers that hold pods to their limits.
func cgroupProblems(root fs.FS) []string {
	unified, err := fs.ReadFile(root, "sys/fs/cgroup/cgroup.controllers")
	has := func(controller string) bool { return slices.Contains(strings.Fields(string(unified)), controller) }
	if err != nil {
		has = func(controller string) bool {
			_, err := fs.Stat(root, "sys/fs/cgroup/"+controller+"/cgroup.procs")
			return err == nil
		}
	}
	var problems []string
	for _, controller := range []string{"cpu", "memory"} {
		if !has(controller) {
			problems = append(problems, fmt.Sprintf(
				"/sys/fs/cgroup has no %s controller; boot with cgroup_enable=%[1]s or, in a container, have it delegated", controller))
		}
	}
	return problems
}

func kernelProblems(ctx context.Context) []string {
	problems := versionProblems(unix.Openat2)
	for _, namespace := range []string{"mnt", "net", "pid", "ipc", "uts"} {
		if !exists("/proc/self/ns/" + namespace) {
			problems = append(problems, fmt.Sprintf("the kernel has no %s namespaces; use your distribution's standard kernel", namespace))
		}
	}
	if !exists(podnet.BridgeFilterSysctl) && exec.CommandContext(ctx, "modprobe", "br_netfilter").Run() != nil {
		problems = append(problems, `the kernel module br_netfilter is missing; install the kernel's extra modules, and run "modprobe br_netfilter"`)
	}
	if !hasCapabilities(unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN) {
		return append(problems, "root lacks CAP_NET_ADMIN or CAP_SYS_ADMIN here; if this is a container, make it a privileged one")
	}
	if problem := iptablesProblem(ctx); problem != "" {
		problems = append(problems, problem)
	}
	return problems
}

// versionProblems tries the newest system call that the agent needs, since distributions add calls to old versions.
func versionProblems(openat2 func(int, string, *unix.OpenHow) (int, error)) []string {
	fd, err := openat2(unix.AT_FDCWD, "/", &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC})
	if err != nil {
		return []string{fmt.Sprintf("volumes need the system call openat2 (%v); use Linux 5.6 or later", err)}
	}
	_ = unix.Close(fd) // nothing was written
	return nil
}

func hasCapabilities(wanted ...uint) bool {
	var sets [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return false
	}
	return !slices.ContainsFunc(wanted, func(c uint) bool { return sets[c/32].Effective&(1<<(c%32)) == 0 })
}

// iptablesProblem finds an iptables whose back end the kernel does not have.
func iptablesProblem(ctx context.Context) string {
	if _, err := exec.LookPath("iptables"); err != nil {
		return "" // named with the other programs
	}
	output, err := exec.CommandContext(ctx, "iptables", "--wait", "10", "--table", "nat", "--list-rules", "OUTPUT").CombinedOutput()
	if err == nil {
		return ""
	}
	return fmt.Sprintf(`iptables cannot use the nat table (%s); reboot if the kernel was upgraded, or choose the other back end with "update-alternatives --config iptables"`,
		strings.Join(strings.Fields(string(output)), " "))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
