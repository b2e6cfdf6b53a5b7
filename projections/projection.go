// Package projections folds the log into Pebble, and answers reads and watches from the result.
//
// A projection is a pure function of the log. It is stored with the place that it has reached, so it needs no sync of
// its own: after a crash it resumes from wherever it was last flushed, and if its folder is deleted it is rebuilt.
// Once the log has been trimmed, it is a function of the checkpoint and the events after that.
package projections

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"wake/events"
	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Projection is the state of the cluster, now and at every earlier event that is kept.
type Projection struct {
	dir     string
	db      *pebble.DB
	room    *room
	catalog *kind.Catalog
	viewed  []byte // the viewedDigest of catalog

	// The locks are taken in the order in which they stand here.
	trimming    sync.Mutex    // held while the horizon moves, or must not
	trimOrdered chan struct{} // holds a token once a LogTrimmed event has been folded
	folding     sync.Mutex    // held through Apply

	observing sync.Mutex // held while a view is published and its observers run
	observers []*Observer

	// mu makes a commit to db and the publication of its view one step, so no reader sees one without the other.
	mu          sync.RWMutex
	cursor      events.Cursor
	horizon     horizon
	view        *view.View
	tail        tail
	advanced    chan struct{}            // closed at the next event
	changed     map[string]chan struct{} // by resource; closed at its next change
	lostChanges lostChanges
}

var errOtherLayout = errors.New("the projection was written in another layout")

// Open opens or makes the projection in dir.
func Open(dir string, catalog *kind.Catalog) (*Projection, error) {
	if err := os.RemoveAll(dir + auditSuffix); err != nil { // left by a crash
		return nil, err
	}
	p, err := open(dir, catalog)
	if errors.Is(err, errOtherLayout) {
		slog.Info("rebuilding the projections, which another version of Wake wrote")
		if err = os.RemoveAll(dir); err == nil {
			p, err = open(dir, catalog)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("opening the projections: %w; remove %s to have them rebuilt from the log", err, dir)
	}
	return p, nil
}

func open(dir string, catalog *kind.Catalog) (*Projection, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	options, room := tuning(), newRoom(dir)
	options.FS = room.files()
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, err
	}
	p := &Projection{
		dir: dir, db: db, room: room, catalog: catalog, viewed: viewedDigest(catalog),
		trimOrdered: make(chan struct{}, 1), advanced: make(chan struct{}), changed: map[string]chan struct{}{},
	}
	if err := p.load(); err != nil {
		return nil, errors.Join(err, p.discard())
	}
	return p, nil
}

func tuning() *pebble.Options {
	options := &pebble.Options{
		DisableWAL:         true, // the log is the write-ahead log
		FormatMajorVersion: pebble.FormatNewest,
		Logger:             pebbleLogger{},
		// It fills only as blocks are read. Memtables count against it, and would leave nothing of the default 8 MB.
		CacheSize: 32 << 20,
		// A flush is about a megabyte, and touches every keyspace. So each rewrites most of the first level, by default 64 MB.
		LBaseMaxBytes: 4 << 20,
	}
	// The default scheduler wakes ten times a second to see whether more compactions may run at once. Here one ever may.
	options.Experimental.CompactionScheduler = pebble.NewConcurrencyLimitSchedulerWithNoPeriodicGrantingForTest()
	// Deeper levels inherit these. An event is much like those before it, and a block of the default 4 KB has room for one.
	options.Levels[0].BlockSize = 32 << 10
	// Every creation looks up a key that is not there.
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionFastest })
	return options
}

// Close flushes the projection if the disk has room, so that the next start has nothing to fold again.
// Nothing may be using it.
func (p *Projection) Close() error {
	close(p.room.closing)
	flushed, err := p.db.AsyncFlush()
	if err == nil {
		select {
		case <-flushed:
		case <-p.room.abandoned:
		}
	}
	return errors.Join(err, p.db.Close())
}

// discard closes the projection without a flush.
func (p *Projection) discard() error {
	close(p.room.closing)
	return p.db.Close()
}

// Cursor is the last event applied.
func (p *Projection) Cursor() events.Cursor {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.cursor
}

// View is the current state.
func (p *Projection) View() *view.View {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.view
}

// Await returns once the projection holds event seq.
func (p *Projection) Await(ctx context.Context, seq event.Seq) error {
	for {
		p.mu.RLock()
		reached, advanced := p.cursor.Seq >= seq, p.advanced
		p.mu.RUnlock()
		if reached {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Version is a subject's latest put, or 0 if it does not exist.
func (p *Projection) Version(s event.Subject) (event.Seq, error) {
	if p.viewsAll(s.Resource) {
		if entry := p.View().Lookup(s); entry != nil {
			return entry.Version, nil
		}
		return 0, nil
	}
	_, version, err := currentVersion(p.db, s)
	return version, err
}

// Holder is the subject that holds a claim.
func (p *Projection) Holder(claim string) (event.Subject, bool) { return holder(p.View(), claim) }

func holder(v *view.View, claim string) (event.Subject, bool) {
	if entry := v.Holder(claim); entry != nil {
		return entry.Subject, true
	}
	return event.Subject{}, false
}

type pebbleLogger struct{}

func (pebbleLogger) Infof(string, ...any) {}
func (pebbleLogger) Errorf(format string, args ...any) {
	slog.Error("Pebble: " + fmt.Sprintf(format, args...))
}
func (pebbleLogger) Fatalf(format string, args ...any) {
	panic("Pebble: " + fmt.Sprintf(format, args...))
}
