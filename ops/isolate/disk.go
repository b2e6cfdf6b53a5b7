package isolate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// Disk is a folder with a small file system of its own, which a test may fill.
type Disk string

// MountDisk puts a tmpfs of that many bytes on a folder, which it makes. It lasts until the test ends.
func MountDisk(t testing.TB, dir string, size int64) Disk {
	t.Helper()
	if err := errors.Join(os.MkdirAll(dir, 0o700), unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("mode=700,size=", size))); err != nil {
		t.Fatalf("cannot mount a disk on %s: %v", dir, err)
	}
	t.Cleanup(func() {
		if err := unix.Unmount(dir, unix.MNT_DETACH); err != nil {
			t.Errorf("cannot unmount %s: %v", dir, err)
		}
	})
	return Disk(dir)
}

func (d Disk) ballast() string { return filepath.Join(string(d), "ballast") }

// Fill takes all the room but so many bytes.
func (d Disk) Fill(t testing.TB, leave int64) {
	t.Helper()
	err := d.fill(leave)
	for errors.Is(err, unix.ENOSPC) { // someone else wrote meanwhile
		err = d.fill(leave)
	}
	if err != nil {
		t.Fatalf("cannot fill %s: %v", d, err)
	}
}

func (d Disk) fill(leave int64) error {
	file, err := os.OpenFile(d.ballast(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	var disk unix.Statfs_t
	var ballast unix.Stat_t
	err = errors.Join(unix.Statfs(string(d), &disk), unix.Stat(d.ballast(), &ballast))
	if excess := int64(disk.Bavail)*disk.Frsize - leave; err == nil && excess > 0 {
		err = unix.Fallocate(int(file.Fd()), 0, ballast.Size, excess)
	}
	return errors.Join(err, file.Close())
}

// Free gives back what Fill took.
func (d Disk) Free(t testing.TB) {
	t.Helper()
	if err := os.Remove(d.ballast()); err != nil {
		t.Fatal(err)
	}
}
