package node

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"wake/agent/cgroup"
)

// gauges are a machine's sizes, and what is free of them. Memory and disk are in bytes.
type gauges struct {
	cpus, memory, disk             int64
	freeMemory, freeDisk, freePIDs int64
}

func measure(dir string) (gauges, error) {
	var system unix.Sysinfo_t
	var disk unix.Statfs_t
	err := errors.Join(unix.Sysinfo(&system), unix.Statfs(dir, &disk))
	available, memoryErr := strconv.ParseInt(strings.TrimSuffix(field("/proc/meminfo", "MemAvailable:"), " kB"), 10, 64)
	pids, pidsErr := strconv.ParseInt(field("/proc/sys/kernel/pid_max", ""), 10, 64)
	if err := errors.Join(err, memoryErr, pidsErr); err != nil {
		return gauges{}, fmt.Errorf("cannot measure the machine: %w", err)
	}
	// In a container, the root of the cgroups may have less than the whole machine.
	own := cgroup.MemoryOf(".")
	return gauges{
		cpus: int64(runtime.NumCPU()), memory: min(int64(system.Totalram)*int64(system.Unit), own.Limit), disk: int64(disk.Blocks) * disk.Bsize,
		freeMemory: min(available<<10, own.Limit-own.Used), freeDisk: int64(disk.Bavail) * disk.Bsize, freePIDs: pids - int64(system.Procs),
	}, nil
}

func systemInfo(config Config) (corev1.NodeSystemInfo, error) {
	var uname unix.Utsname
	if err := unix.Uname(&uname); err != nil {
		return corev1.NodeSystemInfo{}, err
	}
	machineID := field("/etc/machine-id", "")
	return corev1.NodeSystemInfo{
		MachineID:               machineID,
		SystemUUID:              cmp.Or(field("/sys/class/dmi/id/product_uuid", ""), machineID),
		BootID:                  field("/proc/sys/kernel/random/boot_id", ""),
		KernelVersion:           unix.ByteSliceToString(uname.Release[:]),
		OSImage:                 cmp.Or(strings.Trim(field("/etc/os-release", "PRETTY_NAME="), `"'`), "Linux"),
		ContainerRuntimeVersion: "containerd://" + strings.TrimPrefix(config.RuntimeVersion, "v"),
		KubeletVersion:          config.Version,
		OperatingSystem:         runtime.GOOS,
		Architecture:            runtime.GOARCH,
	}, nil
}

// field gives the rest of a file's first line with that prefix, or nothing if there is no such file or line.
func field(path, prefix string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return strings.TrimSpace(rest)
		}
	}
	return ""
}
