package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// space is what a file system has, in bytes.
type space struct {
	total uint64
	// free is what df shows. writable is more for root, who may use the blocks that are kept from others.
	free, writable uint64
}

func measure(dir string) (space, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return space{}, fmt.Errorf("measuring the disk of %s: %w", dir, err)
	}
	block := uint64(stat.Frsize)
	s := space{total: stat.Blocks * block, free: stat.Bavail * block, writable: stat.Bavail * block}
	if os.Geteuid() == 0 {
		s.writable = stat.Bfree * block
	}
	const fewFiles = 64
	if stat.Files > 0 && stat.Ffree < fewFiles {
		s.free, s.writable = 0, 0
	}
	return s, nil
}

// setAside makes a file that takes up room, without writing to it. If that fails, no part of it is left.
func setAside(path string, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(unix.Fallocate(int(file.Fd()), 0, 0, size), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// giveUp removes such a file, and reports whether it was there.
func giveUp(path string) (bool, error) {
	err := os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
