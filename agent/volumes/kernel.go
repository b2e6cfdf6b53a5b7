package volumes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	mounttable "github.com/containerd/containerd/v2/core/mount"
	"golang.org/x/sys/unix"
)

// openAt opens a path that has no symbolic link in it. resolve adds further RESOLVE_ restrictions.
func openAt(dir int, path string, flags, resolve uint64) (int, error) {
	fd, err := unix.Openat2(dir, path, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: resolve | unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ENOSYS) {
		return -1, fmt.Errorf("volumes need the openat2 call of Linux 5.6 or later: %w", err)
	}
	if err != nil {
		return -1, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

// closeFD is for descriptors that nothing was written through, so that closing cannot lose anything.
func closeFD(fd int) { _ = unix.Close(fd) }

// fdPath names an open file for the calls that take only paths.
func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func mount(source, target, fsType string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, fsType, flags, options); err != nil {
		return &os.PathError{Op: "mount", Path: target, Err: err}
	}
	return nil
}

// isMountPoint asks the kernel about one path, which unlike reading the mount table costs the same on a full node.
func isMountPoint(path string) (bool, error) {
	parent, err := unix.Open(filepath.Dir(path), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, &os.PathError{Op: "open", Path: filepath.Dir(path), Err: err}
	}
	defer closeFD(parent)
	fd, err := openAt(parent, filepath.Base(path), unix.O_PATH, unix.RESOLVE_NO_XDEV)
	if errors.Is(err, unix.EXDEV) {
		return true, nil
	}
	if err == nil {
		closeFD(fd)
	}
	return false, err
}

// mountTmpfs mounts a tmpfs at path, unless it has one.
func mountTmpfs(path, options string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	if mounted, err := isMountPoint(path); mounted || err != nil {
		return err
	}
	return mount("tmpfs", path, "tmpfs", unix.MS_NODEV, options)
}

// share lets mounts under path propagate, however the filesystem around it is mounted.
func share(path string) error {
	mounted, err := isMountPoint(path)
	if err == nil && !mounted {
		err = mount(path, path, "", unix.MS_BIND, "")
	}
	if err != nil {
		return err
	}
	return mount("", path, "", unix.MS_SHARED, "")
}

func checkShared(path string) error {
	info, err := mounttable.Lookup(path)
	if err != nil {
		return fmt.Errorf("finding the mount of %s: %w", path, err)
	}
	if !strings.Contains(info.Optional, "shared:") {
		return fmt.Errorf("%s is not a shared mount, as Bidirectional propagation needs; run \"mount --make-rshared %[1]s\" on the node",
			info.Mountpoint)
	}
	return nil
}
