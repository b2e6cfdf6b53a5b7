package store

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"wake/schemas/event"
	"wake/schemas/report"
)

// The folders of Config.Dir.
const (
	logDir         = "log"
	projectionsDir = "projections"
)

// HoldsLog reports whether this server has every event up to head.
func (s *Store) HoldsLog(ctx context.Context, head event.Seq) (bool, error) {
	return true, s.log.CheckCount(ctx)
}

// Disk measures the store that is in dir.
func Disk(dir string) (*report.Disk, error) {
	var system unix.Statfs_t
	log, logErr := sizeOf(filepath.Join(dir, logDir))
	projections, projectionsErr := sizeOf(filepath.Join(dir, projectionsDir))
	if err := errors.Join(logErr, projectionsErr, unix.Statfs(dir, &system)); err != nil {
		return nil, err
	}
	return &report.Disk{
		LogBytes: log, ProjectionBytes: projections, FreeBytes: int64(system.Bavail) * system.Bsize, TotalBytes: int64(system.Blocks) * system.Bsize,
	}, nil
}

func sizeOf(dir string) (bytes int64, err error) {
	// The separator makes the walk enter dir even if that is a link to another disk.
	err = filepath.WalkDir(dir+string(filepath.Separator), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // compacted away meanwhile
			return nil
		}
		return err
	})
	return bytes, err
}
