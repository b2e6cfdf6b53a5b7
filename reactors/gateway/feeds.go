package gateway

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

// feeds tracks, for each connected node, what it has yet to be told and how far its routing has come.
type feeds struct {
	beating func(node string) bool
	share   share

	mu     sync.Mutex
	view   *view.View
	byNode map[string]*feed
	// rerouted is the last view in which a Service or an EndpointSlice changed.
	rerouted event.Seq
	progress chan struct{} // closed when a node reports its routing
}

// feed is one session of one node.
type feed struct {
	session string
	// expires is when the node has been silent for too long to keep its session.
	expires time.Time
	routed  event.Seq
	dirty   map[event.Subject]struct{}
	news    chan struct{} // holds a value if dirty may have grown
	// told is the view of the last update, and confirmed that of the last which arrived.
	told, confirmed event.Seq

	sending sync.Mutex // held by the Sync that is being answered, and guards what follows
	started bool
	// unsent is the rest of an update that takes several replies, and at is the view that all of it is read from.
	unsent []event.Subject
	at     *view.View
}

func newFeeds(beating func(node string) bool, s share) *feeds {
	return &feeds{beating: beating, share: s, byNode: map[string]*feed{}, progress: make(chan struct{})}
}

func (f *feed) touch(s event.Subject) {
	f.dirty[s] = struct{}{}
	select {
	case f.news <- struct{}{}:
	default:
	}
}

func (fs *feeds) observe(v *view.View, changes []view.Change) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if c, ok := fs.share.(comparer); ok && len(fs.byNode) > 0 {
		c.compare(fs.view, v, changes, fs.touch)
	}
	fs.view = v
	for _, change := range changes {
		if slices.Contains(routingKinds, change.Kind) {
			fs.rerouted = v.Seq()
		}
		if len(fs.byNode) > 0 {
			fs.share.affected(v, change, fs.touch)
		}
	}
}

func (fs *feeds) touch(node string, s event.Subject) {
	if node == everyNode {
		fs.dropSilent()
		for _, f := range fs.byNode {
			f.touch(s)
		}
	} else if f := fs.byNode[node]; f != nil {
		f.touch(s)
	}
}

func (fs *feeds) dropSilent() {
	now := time.Now()
	maps.DeleteFunc(fs.byNode, func(_ string, f *feed) bool { return now.After(f.expires) })
}

// open finds a node's session, or starts it with everything to send.
func (fs *feeds) open(node, session string) *feed {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.byNode[node]
	if f == nil || f.session != session {
		f = &feed{session: session, dirty: map[event.Subject]struct{}{}, news: make(chan struct{}, 1)}
		fs.byNode[node] = f
		for _, s := range fs.share.list(fs.view, node) {
			f.touch(s)
		}
	}
	f.expires = time.Now().Add(2 * nodelink.SyncPatience)
	return f
}

// take empties a feed's dirty set, and gives the view to which it leads.
func (fs *feeds) take(f *feed) ([]event.Subject, *view.View) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	subjects := slices.SortedFunc(maps.Keys(f.dirty), event.Subject.Compare)
	clear(f.dirty)
	f.told = fs.view.Seq()
	select {
	case <-f.news:
	default:
	}
	return subjects, fs.view
}

func (fs *feeds) live(node string) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.byNode[node] != nil && fs.beating(node)
}

func (fs *feeds) routed(_ context.Context, node string, seq event.Seq) (struct{}, error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f := fs.byNode[node]; f != nil {
		f.routed = max(f.routed, seq)
	}
	close(fs.progress)
	fs.progress = make(chan struct{})
	return struct{}{}, nil
}

func (fs *feeds) awaitRouted(ctx context.Context, _ string, seq event.Seq) (struct{}, error) {
	ctx, cancel := context.WithTimeout(ctx, nodelink.SyncPatience)
	defer cancel()
	for {
		behind, progress := fs.behind(seq)
		if !behind {
			return struct{}{}, nil
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return struct{}{}, ctx.Err()
		}
	}
}

// behind reports whether a live node's rules may not reflect seq. One that has yet to find a new leader counts as live.
// A node hears nothing of others' pods, so it need only have reached the last event that concerned routing.
func (fs *feeds) behind(seq event.Seq) (bool, <-chan struct{}) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for node := range view.List(fs.view, core.Nodes, "") {
		name := node.Object.Name
		if !core.NodeHasAgent(node.Object) || !fs.beating(name) {
			continue
		}
		if f := fs.byNode[name]; f == nil && !core.NodeUnreachable(node.Object) || f != nil && f.routed < min(seq, fs.rerouted) {
			return true, fs.progress
		}
	}
	return false, nil
}
