package gateway

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"

	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

// sessionLife is how long a session outlasts its node's latest request.
const sessionLife = 2 * nodelink.SyncPatience

// feeds tracks, for each connected node, what it has yet to be told and how far its routing has come.
type feeds struct {
	beating func(node string) bool
	share   share
	// encodings are those of what all nodes are sent alike, by subject.
	encodings *cache.Expiring

	mu     sync.Mutex
	view   *view.View
	byNode map[string]*feed
	// rerouted is the last view in which a Service or an EndpointSlice changed.
	rerouted event.Seq
}

// feed is one session of one node.
type feed struct {
	session string
	// expires is when the node has been silent for too long to keep its session.
	expires time.Time
	routed  event.Seq
	// progress is closed when the node reports its routing.
	progress chan struct{}
	dirty    map[event.Subject]struct{}
	// news holds a value if dirty may have grown by something for this node, and common if by something for all.
	news, common chan struct{}
	// told is the view of the last update, and confirmed that of the last which arrived.
	told, confirmed event.Seq

	sending  sync.Mutex // held by the request that is being answered, and guards what follows
	answered time.Time
	// unsent is the rest of an update that takes several replies, and at is the view that all of it is read from.
	unsent []event.Subject
	at     *view.View
	// held is what the node came with and, so far in its first update, has not been found to be current.
	held sets.Set[nodelink.Sum]
}

func newFeeds(beating func(node string) bool, s share) *feeds {
	return &feeds{beating: beating, share: s, encodings: cache.NewExpiring(), byNode: map[string]*feed{}}
}

func (f *feed) touch(s event.Subject, signal chan<- struct{}) {
	f.dirty[s] = struct{}{}
	select {
	case signal <- struct{}{}:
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
			f.touch(s, f.common)
		}
	} else if f := fs.byNode[node]; f != nil {
		f.touch(s, f.news)
	}
}

func (fs *feeds) dropSilent() {
	now := time.Now()
	maps.DeleteFunc(fs.byNode, func(_ string, f *feed) bool { return now.After(f.expires) })
}

// start makes a session the node's only one.
func (fs *feeds) start(node, session string) *feed {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.byNode[node] = &feed{
		session: session, expires: time.Now().Add(sessionLife), dirty: map[event.Subject]struct{}{},
		progress: make(chan struct{}), news: make(chan struct{}, 1), common: make(chan struct{}, 1),
	}
	return fs.byNode[node]
}

// resume finds a node's session, and extends its life.
func (fs *feeds) resume(node, session string) (*feed, error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.byNode[node]
	if f == nil || f.session != session {
		return nil, errors.New("the session has ended")
	}
	f.expires = time.Now().Add(sessionLife)
	return f, nil
}

// take empties a feed's dirty set, and gives the view to which it leads.
func (fs *feeds) take(f *feed) ([]event.Subject, *view.View) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	subjects := slices.SortedFunc(maps.Keys(f.dirty), event.Subject.Compare)
	clear(f.dirty)
	f.told = fs.view.Seq()
	for _, signal := range []chan struct{}{f.news, f.common} {
		select {
		case <-signal:
		default:
		}
	}
	return subjects, fs.view
}

func (fs *feeds) live(node string) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.byNode[node] != nil && fs.beating(node)
}
