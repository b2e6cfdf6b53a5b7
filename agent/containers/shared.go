package containers

import (
	"os"
	"path/filepath"
)

// sharedRunDir is where every shim keeps its socket and runc's state, whichever containerd started it.
const sharedRunDir = "/run/containerd"

// RemoveSharedFolders removes what Wake's shims made in /run/containerd, as far as nothing else is using it.
func RemoveSharedFolders() {
	dirs := []string{filepath.Join("runc", Namespace)}
	if !exists(filepath.Join(sharedRunDir, "containerd.sock")) { // the host's own containerd
		dirs = append(dirs, "runc", "s", ".")
	}
	for _, dir := range dirs {
		_ = os.Remove(filepath.Join(sharedRunDir, dir)) // it fails for a folder that is gone, or holds another's files
	}
}
