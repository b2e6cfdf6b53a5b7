package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"wake/ops/isolate"
)

// hostState is a line for each address, route, rule, mount, process, cgroup and folder under /run of the host.
func hostState(t *testing.T) sets.Set[string] {
	t.Helper()
	state := sets.New[string]()
	for _, command := range []string{"ip -4 -brief address", "ip -brief link", "ip route", "iptables -S", "iptables -t nat -S", "cat /proc/self/mounts"} {
		state.Insert(strings.Split(isolate.Host.Run(t, command), "\n")...)
	}
	processes, err := filepath.Glob("/proc/[0-9]*/cmdline")
	must(t, err)
	for _, path := range processes {
		if command, _ := os.ReadFile(path); len(command) > 0 {
			state.Insert(path + " " + string(command))
		}
	}
	for _, root := range []string{"/sys/fs/cgroup", "/run"} {
		must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				state.Insert(path)
			} else if errors.Is(err, fs.ErrNotExist) { // it was removed during the walk
				return nil
			}
			return err
		}))
	}
	return state
}

// differences leaves out the processes that have ended, since an earlier test's may have been on their way out.
func differences(before, after sets.Set[string]) error {
	lost := slices.DeleteFunc(sets.List(before.Difference(after)), func(line string) bool { return strings.HasPrefix(line, "/proc/") })
	if gained := sets.List(after.Difference(before)); len(lost)+len(gained) > 0 {
		return fmt.Errorf("the host lost %q and gained %q", lost, gained)
	}
	return nil
}
