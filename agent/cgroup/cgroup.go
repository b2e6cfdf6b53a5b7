// Package cgroup reads what a control group has and uses, under either version of the kernel's interface.
//
// A group is given by its path in the hierarchy; "." is the root.
package cgroup

import (
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"time"
)

const mountPoint = "/sys/fs/cgroup"

// Memory is in bytes.
type Memory struct {
	// Limit is math.MaxInt64, or nearly, if there is none.
	Limit int64
	// Used is the working set: it leaves out the cached files that the kernel would drop first.
	Used int64
}

// MemoryOf reads a group's memory. One that does not exist uses nothing.
func MemoryOf(group string) Memory { return memoryIn(os.DirFS(mountPoint), group) }

// CPUOf reads how much CPU time a group has had, and reports whether it exists.
func CPUOf(group string) (time.Duration, bool) { return cpuIn(os.DirFS(mountPoint), group) }

func memoryIn(mounts fs.FS, group string) Memory {
	limit, usage, idle := "memory.max", "memory.current", "inactive_file "
	if !unified(mounts) {
		group, limit, usage, idle = path.Join("memory", group), "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "
	}
	stat := path.Join(group, "memory.stat")
	held := read(mounts, path.Join(group, usage), "", -1)
	if held < 0 { // the root of a v2 hierarchy has no total
		held = read(mounts, stat, "anon ", 0) + read(mounts, stat, "file ", 0)
	}
	return Memory{Limit: read(mounts, path.Join(group, limit), "", math.MaxInt64), Used: max(0, held-read(mounts, stat, idle, 0))}
}

func cpuIn(mounts fs.FS, group string) (time.Duration, bool) {
	file, prefix, unit := path.Join(group, "cpu.stat"), "usage_usec ", time.Microsecond
	if !unified(mounts) {
		file, prefix, unit = path.Join("cpuacct", group, "cpuacct.usage"), "", time.Nanosecond
	}
	count := read(mounts, file, prefix, -1)
	return time.Duration(max(count, 0)) * unit, count >= 0
}

func unified(mounts fs.FS) bool {
	_, err := fs.Stat(mounts, "cgroup.controllers")
	return err == nil
}

// read finds the first line of a file that is a prefix and a number.
func read(mounts fs.FS, file, prefix string, otherwise int64) int64 {
	text, _ := fs.ReadFile(mounts, file)
	for line := range strings.Lines(string(text)) {
		rest, found := strings.CutPrefix(strings.TrimSpace(line), prefix)
		if number, err := strconv.ParseInt(rest, 10, 64); found && err == nil {
			return number
		}
	}
	return otherwise
}
