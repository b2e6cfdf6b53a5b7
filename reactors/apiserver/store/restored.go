package store

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/events"
	"wake/projections"
	"wake/schemas/event"
)

// RestoreActor makes the events of a restore from a backup.
const RestoreActor = "wake:restore"

// RecordRestore appends ClusterRestored, which makes every watcher list again.
func (s *Store) RecordRestore(ctx context.Context, reason string) (event.Seq, error) {
	return s.sequencer.Commit(ctx, events.Proposal{Drafts: []events.Draft{{Event: event.Event{
		Type: event.TypePrefix + event.ClusterRestored, Subject: event.RestoreSubject, Actor: RestoreActor,
		Data: event.Data{Op: event.Note, Reason: reason},
	}}}})
}

// A restored log uses again the sequences of the events that were lost, so a resourceVersion alone does not show which
// history a client knows. While clients of the lost one may still be coming back, a watch resumes only from where
// this server has answered a list of the same resource. Refusing any other costs its client just a list.
const (
	doubtAfterRestore = time.Hour
	rememberedLists   = 4096
)

// listing is a list that was answered.
type listing struct {
	resource string
	at       event.Seq
}

func (r *resource) rememberList(at event.Seq) {
	if r.listings != nil { // a fork is never watched
		r.listings.Add(listing{r.kind.Resource(), at}, nil)
	}
}

// resumable refuses to watch from a sequence that the client may have learnt before a restore.
func (r *resource) resumable(ctx context.Context, after event.Seq) error {
	if _, past := PastOf(ctx); past {
		return nil
	}
	restored, err := r.lastRestore()
	if restored == nil {
		return err
	}
	_, listed := r.listings.Get(listing{r.kind.Resource(), after})
	if doubt := r.now().Sub(restored.Time) < doubtAfterRestore && !listed; doubt || after < restored.Seq || after > r.head(ctx) {
		return apierrors.NewResourceExpired(fmt.Sprintf("resource version %d may be from before the cluster was restored, at event %d; list again", after, restored.Seq))
	}
	return nil
}

// lastRestore gives nil if there has been none.
func (s *Store) lastRestore() (*projections.Stored, error) {
	for stored, err := range s.projection.History(projections.Query{Subject: event.RestoreSubject, Through: s.projection.Cursor().Seq, NewestFirst: true}) {
		return stored, err
	}
	return nil, nil
}
