package volumes

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// removeTree is os.RemoveAll for a tree that may hold mounts of the host's files. It detaches each mount that it meets,
// and the kernel refuses it the way into any, so that no mistake or race can delete what is behind one.
func removeTree(path string) error {
	parent, err := unix.Open(filepath.Dir(path), unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return &os.PathError{Op: "open", Path: filepath.Dir(path), Err: err}
	}
	defer closeFD(parent)
	return removeAt(parent, filepath.Base(path))
}

func removeAt(parent int, name string) error {
	err := unlinkAt(parent, name)
	for errors.Is(err, unix.EBUSY) { // mounts can be stacked
		if err := detach(fdPath(parent) + "/" + name); err != nil {
			return &os.PathError{Op: "unmount", Path: name, Err: err}
		}
		err = unlinkAt(parent, name)
	}
	if errors.Is(err, unix.ENOTEMPTY) {
		if err := removeChildren(parent, name); err != nil {
			return err
		}
		err = unlinkAt(parent, name)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &os.PathError{Op: "remove", Path: name, Err: err}
	}
	return nil
}

func unlinkAt(parent int, name string) error {
	if err := unix.Unlinkat(parent, name, 0); !errors.Is(err, unix.EISDIR) {
		return err
	}
	return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
}

func removeChildren(parent int, name string) error {
	fd, err := openAt(parent, name, unix.O_DIRECTORY, unix.RESOLVE_NO_XDEV)
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), name)
	children, err := dir.Readdirnames(-1)
	for _, child := range children {
		if err == nil {
			err = removeAt(fd, child)
		}
	}
	return errors.Join(err, dir.Close())
}

// detach first makes the mount private, or unmounting what is under it would unmount the host's originals too.
func detach(path string) error {
	if err := unix.Mount("", path, "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	return unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
}
