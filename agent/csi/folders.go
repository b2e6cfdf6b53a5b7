package csi

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	mounttable "github.com/containerd/containerd/v2/core/mount"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/types"
)

func (f Folders) registry() string { return filepath.Join(f.Root, "plugins_registry") }

func (f Folders) staging(id volumeID) string {
	return filepath.Join(f.Root, "plugins/kubernetes.io/csi", id.Driver, fmt.Sprintf("%x", sha256.Sum256([]byte(id.Handle))), "globalmount")
}

func (f Folders) target(pod types.UID, volume string) string {
	return filepath.Join(f.Root, "pods", string(pod), "volumes/kubernetes.io~csi", volume, "mount")
}

// How many folders of those paths, from the last, are there for the volume or the pod alone.
const stagingDepth, targetDepth = 2, 5

// boundMarker exists if the agent had to mount Root on itself.
func (f Folders) boundMarker() string { return filepath.Join(f.Dir, "bound") }

// Prepare sets Root up if a pod's hostPath lies in it. A driver's manifest counts on finding the kubelet's folders there,
// and on the mounts that it makes in them reaching the host.
func (n *Node) Prepare(hostPath string) error {
	if inside, err := filepath.Rel(n.Root, hostPath); err != nil || !filepath.IsLocal(inside) {
		return nil //nolint:nilerr // a path that cannot be related to Root is not in it
	}
	n.preparing.Lock()
	defer n.preparing.Unlock()
	for _, dir := range []string{n.registry(), filepath.Join(n.Root, "plugins"), filepath.Join(n.Root, "pods")} {
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return err
		}
	}
	around, err := mounttable.Lookup(n.Root)
	if err != nil || strings.Contains(around.Optional, "shared:") {
		return err
	}
	if !mounted(n.Root) {
		if err := errors.Join(os.MkdirAll(n.Dir, 0o700), os.WriteFile(n.boundMarker(), nil, 0o600)); err != nil {
			return err
		}
		if err := unix.Mount(n.Root, n.Root, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
			return &os.PathError{Op: "mount", Path: n.Root, Err: err}
		}
	}
	return os.NewSyscallError("making "+n.Root+" shared", unix.Mount("", n.Root, "", unix.MS_SHARED|unix.MS_REC, ""))
}

// mounted takes a path that cannot be examined for one that is not, so that its driver is asked.
func mounted(path string) bool {
	is, err := mountinfo.Mounted(path)
	return is && err == nil
}

// prune removes a mount point, and the folders above it as far as they are empty. It never deletes a file.
func prune(path string, depth int) error {
	for range depth {
		switch err := unix.Rmdir(path); {
		case errors.Is(err, unix.ENOTEMPTY):
			return nil
		case errors.Is(err, unix.EBUSY):
			return fmt.Errorf("the driver has left %s mounted", path)
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return &os.PathError{Op: "remove", Path: path, Err: err}
		}
		path = filepath.Dir(path)
	}
	return nil
}

// Clean unmounts every volume, as a reboot would, for when the drivers have been stopped. The records stay, so that the
// next agent has each mounted again, or tells its driver that it is no longer used.
func (f Folders) Clean() error {
	records, err := f.load()
	for id, r := range records {
		for _, p := range r.Pods {
			err = errors.Join(err, detach(p.Target), prune(p.Target, targetDepth))
		}
		err = errors.Join(err, detach(f.staging(id)), prune(f.staging(id), stagingDepth))
	}
	if os.Remove(f.boundMarker()) == nil {
		err = errors.Join(err, detach(f.Root))
	}
	return err
}

// detach does not look at the path first, since a filesystem whose driver has gone may not answer.
func detach(path string) error {
	for { // mounts can be stacked
		if err := unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW); errors.Is(err, unix.EINVAL) || errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return &os.PathError{Op: "unmount", Path: path, Err: err}
		}
	}
}
