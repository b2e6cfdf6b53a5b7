package gateway

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/nodelink"
)

// What every node is sent alike costs the server a reply for each node. So it is encoded once and, in a large cluster,
// changes that follow one another closely go out together.
const (
	// encodingLife is how long an encoding is kept, which is long enough for all nodes to ask for it.
	encodingLife = time.Minute
	// The least time from one such reply to a node to the next is pacePerNode for each node past unpacedNodes, up to slowestPace.
	// That is well within the time for which a pod that is deleted waits for every node's rules.
	unpacedNodes = 20
	pacePerNode  = 500 * time.Microsecond
	slowestPace  = 750 * time.Millisecond
)

type encoding struct {
	of *view.Any
	nodelink.Entry
}

// encodeFor gives an entry as a node is to see it.
func (g *Gateway) encodeFor(ctx context.Context, node string, entry *view.Any) (nodelink.Entry, error) {
	foreign := entry.Kind == core.Nodes.Kind && entry.Subject.Name != node
	if !foreign && !slices.Contains(routingKinds, entry.Kind) {
		return g.encode(ctx, entry)
	}
	if kept, ok := g.feeds.encodings.Get(entry.Subject); ok && kept.(encoding).of == entry {
		return kept.(encoding).Entry, nil
	}
	shown := entry
	if foreign {
		shown = &view.Any{Object: outline(entry.Object.(*corev1.Node)), Facts: &view.Facts{Kind: entry.Kind, Subject: entry.Subject, Version: entry.Version}}
	}
	encoded, err := g.encode(ctx, shown)
	if err == nil {
		g.feeds.encodings.Set(entry.Subject, encoding{entry, encoded}, encodingLife)
	}
	return encoded, err
}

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
