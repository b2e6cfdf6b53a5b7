package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ExtendPath appends to this process's PATH the folders of iptables, runc and modprobe, which su and cron leave out.
func ExtendPath() error {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	for _, dir := range []string{"/usr/local/sbin", "/usr/sbin", "/sbin"} {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return os.Setenv("PATH", strings.Join(dirs, string(filepath.ListSeparator)))
}
