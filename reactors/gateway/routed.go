package gateway

import (
	"context"
	"time"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

func (fs *feeds) routed(_ context.Context, node string, seq event.Seq) (struct{}, error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f := fs.byNode[node]; f != nil {
		f.routed = max(f.routed, seq)
		close(f.progress)
		f.progress = make(chan struct{})
	}
	return struct{}{}, nil
}

// awaitRouted waits for one node after another, so that a node's report wakes only those who wait for that node.
func (fs *feeds) awaitRouted(ctx context.Context, _ string, seq event.Seq) (struct{}, error) {
	ctx, cancel := context.WithTimeout(ctx, nodelink.SyncPatience)
	defer cancel()
	fs.mu.Lock()
	// A node hears nothing of others' pods, so it need only have reached the last event that concerned routing.
	v, seq := fs.view, min(seq, fs.rerouted)
	fs.mu.Unlock()
	for node := range view.List(v, core.Nodes, "") {
		for core.NodeHasAgent(node.Object) {
			behind, progress := fs.behind(node.Subject.Name, seq)
			if !behind {
				break
			}
			select {
			case <-progress:
			case <-time.After(tick): // it may have fallen silent, or begun another session
			case <-ctx.Done():
				return struct{}{}, ctx.Err()
			}
		}
	}
	return struct{}{}, nil
}

// behind reports whether a node is live, and its rules may not reflect seq. One that has yet to find a new leader counts as live.
func (fs *feeds) behind(name string, seq event.Seq) (bool, <-chan struct{}) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f := fs.byNode[name]; f != nil {
		return f.routed < seq && fs.beating(name), f.progress
	}
	node, ok := view.Get(fs.view, core.Nodes, "", name)
	return ok && !core.NodeUnreachable(node.Object) && fs.beating(name), nil
}
