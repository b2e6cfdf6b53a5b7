package containers

import (
	"context"
	"path"

	"wake/agent/cgroup"
)

// Cgroup is the path of the container's, in any hierarchy.
func (c *Container) Cgroup() string { return path.Join(Namespace, c.ID) }

// MemoryUsed is in bytes, and includes what the container wrote to volumes in memory.
func (c *Container) MemoryUsed() int64 { return cgroup.MemoryOf(c.Cgroup()).Used }

// DiskUsed is the size of the container's writable layer, in bytes.
func (c *Container) DiskUsed(ctx context.Context) (int64, error) {
	usage, err := c.runtime.client.SnapshotService(c.runtime.rootfs.snapshotter).Usage(ctx, c.ID)
	if absent(err) {
		return 0, nil
	}
	return usage.Size, err
}
