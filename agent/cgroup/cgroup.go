// Package cgroup reads how much memory a control group has and uses, under either version of the kernel's interface.
package cgroup

import (
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
)

// Memory is in bytes.
type Memory struct {
	// Limit is math.MaxInt64, or nearly, if there is none.
	Limit int64
	// Used leaves out the cached files that the kernel would drop first.
	Used int64
}

// MemoryOf reads a group, given its path in the hierarchy; "." is the root. One that does not exist uses nothing.
func MemoryOf(group string) Memory { return memoryIn(os.DirFS("/sys/fs/cgroup"), group) }

func memoryIn(mounts fs.FS, group string) Memory {
	limit, usage, idle := "memory.max", "memory.current", "inactive_file "
	if _, err := fs.Stat(mounts, "cgroup.controllers"); err != nil {
		group, limit, usage, idle = path.Join("memory", group), "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "
	}
	read := func(file, prefix string, otherwise int64) int64 {
		text, _ := fs.ReadFile(mounts, path.Join(group, file))
		for line := range strings.Lines(string(text)) {
			rest, found := strings.CutPrefix(strings.TrimSpace(line), prefix)
			if number, err := strconv.ParseInt(rest, 10, 64); found && err == nil {
				return number
			}
		}
		return otherwise
	}
	return Memory{Limit: read(limit, "", math.MaxInt64), Used: max(0, read(usage, "", 0)-read("memory.stat", idle, 0))}
}
