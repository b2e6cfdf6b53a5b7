package gateway

import (
	"context"
	"time"

	"wake/schemas/nodelink"
)

// What every node is sent alike costs the server a reply for each node. So in a large cluster, changes that follow one
// another closely go out together.
const (
	// The least time from one such reply to a node to the next is pacePerNode for each node past unpacedNodes, up to slowestPace.
	// That is well within the time for which a pod that is deleted waits for every node's rules.
	unpacedNodes = 20
	pacePerNode  = 500 * time.Microsecond
	slowestPace  = 750 * time.Millisecond
)

// await returns when a feed has news of its own, when common news is due, or when its Sync has been held for long enough.
func (fs *feeds) await(ctx context.Context, f *feed) error {
	timer, common := time.NewTimer(nodelink.SyncPatience), f.common
	defer timer.Stop()
	for {
		select {
		case <-common:
			common = nil
			timer.Reset(fs.pace() - time.Since(f.answered))
		case <-f.news:
			return nil
		case <-timer.C:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (fs *feeds) pace() time.Duration {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return min(time.Duration(len(fs.byNode)-unpacedNodes)*pacePerNode, slowestPace)
}
