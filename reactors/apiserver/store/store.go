// Package store is upstream's storage.Interface over the log and its projection.
//
// Reads come from the projection. Writes gather in a transaction, which becomes one decision on the log, guarded by the
// version of every object that it read. A request is a transaction of one write and a reactor's decision one of many,
// so both pass through the same registry and admission.
package store

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/lru"

	"wake/events"
	"wake/events/lead"
	"wake/events/seal"
	"wake/projections"
	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Store holds every kind.
type Store struct {
	// BookmarkEvery is how often an idle watch is told how far it has come.
	BookmarkEvery time.Duration
	// Admit, if set before the first write, may refuse one for want of room.
	Admit func(Need) error

	log        *events.Log
	projection *projections.Projection
	office     *lead.Office
	replicated bool
	// A fork has its own of these.
	present   present
	sequencer committer
	vault     sealer
	now       func() time.Time

	auditing sync.Mutex
	listings *lru.Cache

	watchers sync.WaitGroup
	closing  context.Context
	close    context.CancelFunc
}

// present is the state that writes start from.
type present interface {
	View() *view.View
	Get(event.Subject) (*projections.Record, error)
}

type committer interface {
	Commit(context.Context, events.Proposal) (event.Seq, error)
}

type sealer interface {
	Seal(ctx context.Context, owner string, plain []byte) (*event.Sealed, error)
	Open(ctx context.Context, owner string, sealed *event.Sealed) ([]byte, error)
	Destroy(ctx context.Context, keyID string) error
}

func newStore(log *events.Log, projection *projections.Projection, office *lead.Office, vault *seal.Vault) *Store {
	s := &Store{BookmarkEvery: time.Minute, log: log, projection: projection, present: projection, office: office, sequencer: office, vault: vault, now: time.Now}
	s.listings = lru.New(rememberedLists)
	s.closing, s.close = context.WithCancel(context.Background())
	return s
}

// shutDown ends every watch and waits for them, after which the projection may be closed.
func (s *Store) shutDown() {
	s.close()
	s.watchers.Wait()
}

// Office says who leads. Only the leader's store can write.
func (s *Store) Office() *lead.Office { return s.office }

// Replicated reports whether the log is.
func (s *Store) Replicated() bool { return s.replicated }

// View is the current state. It holds every write that was acknowledged before the office's last barrier.
func (s *Store) View() *view.View { return s.present.View() }

// Projection is what the store reads from.
func (s *Store) Projection() *projections.Projection { return s.projection }

// Log is what the store appends to.
func (s *Store) Log() *events.Log { return s.log }

// For gives the storage of one kind. A key is a subject after a slash: /pods/default/web.
func (s *Store) For(k *kind.Kind) storage.Interface { return &resource{Store: s, kind: k} }

// resource is the storage of one kind.
type resource struct {
	*Store
	kind *kind.Kind
}

// span gives the subjects under a key, or with recursive false the key's own.
func (r *resource) span(key string, recursive bool) (projections.Span, error) {
	key, err := storage.PrepareKey("/"+r.kind.Resource()+"/", key, recursive)
	if err != nil {
		return projections.Span{}, err
	}
	if !utf8.ValidString(key) || strings.ContainsFunc(key, unicode.IsControl) {
		return projections.Span{}, apierrors.NewBadRequest(fmt.Sprintf("%q: a name must be UTF-8, with no control characters", key[1:]))
	}
	return projections.Span{Prefix: key[1:], Exact: !recursive}, nil
}

func (r *resource) subject(key string) (event.Subject, error) {
	span, err := r.span(key, false)
	if err != nil {
		return event.Subject{}, err
	}
	// Upstream's tests store objects with an empty namespace in the key.
	return event.ParseSubject(strings.Replace(span.Prefix, "//", "/", 1))
}

func (*resource) Versioner() storage.Versioner { return storage.APIObjectVersioner{} }

func (r *resource) GetCurrentResourceVersion(ctx context.Context) (uint64, error) {
	return uint64(r.head(ctx)), nil
}

func (r *resource) Stats(context.Context) (storage.Stats, error) {
	now := r.projection.At(0)
	defer now.Close()
	count, err := now.Count(projections.Span{Prefix: r.kind.Resource() + "/"})
	return storage.Stats{ObjectCount: count}, err
}

// The rest of the interface serves etcd's compaction, the watch cache and priority-and-fairness, none of which Wake has.

func (*resource) ReadinessCheck() error                               { return nil }
func (*resource) RequestWatchProgress(context.Context) error          { return nil }
func (*resource) EnableResourceSizeEstimation(storage.KeysFunc) error { return nil }
func (*resource) CompactRevision() int64                              { return 0 }
