package gateway

// Standing says whether a node's agent is connected, and by how many events it is behind, or nil if that is not known.
// A node hears only of what concerns it, so one that has confirmed all of that is not behind, however old its last news.
func (g *Gateway) Standing(node string) (connected bool, lag *uint64) {
	connected = g.feeds.live(node)
	g.feeds.mu.Lock()
	defer g.feeds.mu.Unlock()
	switch f := g.feeds.byNode[node]; {
	case f == nil:
		return connected, nil
	case f.told != 0 && f.confirmed == f.told && len(f.dirty) == 0:
		return connected, new(uint64)
	default:
		return connected, new(uint64(g.feeds.view.Seq() - f.confirmed))
	}
}

// confirm notes that a node, in asking for the next update, has shown that it has the last.
func (fs *feeds) confirm(f *feed) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.confirmed = f.told
}
