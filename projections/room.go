package projections

import (
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// enoughRoom is how much must be free for a write that met a full disk to be tried again.
const enoughRoom = 8 << 20

// room holds Pebble's writes back while the disk is full. Left to itself, Pebble would try a flush again without a
// pause, and would panic if the write was to its manifest. Reads go on meanwhile.
type room struct {
	dir string
	// closing ends all waiting, and abandoned is closed once a write has been let fail for that.
	closing, abandoned chan struct{}
	abandon            sync.Once
}

func newRoom(dir string) *room {
	return &room{dir: dir, closing: make(chan struct{}), abandoned: make(chan struct{})}
}

func (r *room) files() vfs.FS { return vfs.OnDiskFull(vfs.Default, r.await) }

func (r *room) await() {
	slog.Debug("the projections wait for room on the disk", "dir", r.dir)
	for {
		if usage, err := vfs.Default.GetDiskUsage(r.dir); err != nil || writable(usage) >= enoughRoom {
			return
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-r.closing:
			r.abandon.Do(func() { close(r.abandoned) })
			return
		}
	}
}

// writable allows for the blocks that a file system keeps for root.
func writable(usage vfs.DiskUsage) uint64 {
	if os.Geteuid() == 0 {
		return usage.TotalBytes - usage.UsedBytes
	}
	return usage.AvailBytes
}
