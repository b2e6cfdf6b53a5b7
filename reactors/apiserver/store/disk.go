package store

import (
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"wake/schemas/report"
)

// The folders of Config.Dir. A lone server's streams are in the first, and a replica's in the second.
const (
	logDir         = "log"
	replicaDir     = "replica"
	projectionsDir = "projections"
)

// LogDir is where a lone server keeps its streams.
func (c Config) LogDir() string { return filepath.Join(c.Dir, logDir) }

// ReplicaDir is where a replica keeps its streams.
func (c Config) ReplicaDir() string { return filepath.Join(c.Dir, replicaDir) }

// ProjectionsDir can be deleted while the store is closed.
func (c Config) ProjectionsDir() string { return filepath.Join(c.Dir, projectionsDir) }

// Keeps reports whether a store has a folder of that name in its directory.
func Keeps(name string) bool { return name == logDir || name == replicaDir || name == projectionsDir }

// Disk measures the store that is in dir.
func Disk(dir string) (*report.Disk, error) {
	var system unix.Statfs_t
	log, logErr := sizeOf(filepath.Join(dir, logDir))
	replica, replicaErr := sizeOf(filepath.Join(dir, replicaDir))
	projections, projectionsErr := sizeOf(filepath.Join(dir, projectionsDir))
	if err := errors.Join(logErr, replicaErr, projectionsErr, unix.Statfs(dir, &system)); err != nil {
		return nil, err
	}
	return &report.Disk{
		LogBytes: log + replica, ProjectionBytes: projections, FreeBytes: int64(system.Bavail) * system.Bsize, TotalBytes: int64(system.Blocks) * system.Bsize,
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
