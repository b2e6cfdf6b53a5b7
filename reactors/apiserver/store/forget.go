package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/events"
	"wake/projections"
	"wake/schemas/core"
	"wake/schemas/event"
)

// ForgottenAnnotation is on a version of a Secret whose values are gone. It names the event that gave up the key.
const ForgottenAnnotation = "wake/forgotten"

// Forgetting is what Forget did, or would do.
type Forgetting struct {
	// Versions lose their values. Spared is the current one, or 0 if the Secret has been deleted.
	Versions []event.Seq
	Spared   event.Seq
	// Event records it. It is 0 for a dry run, or if there was nothing left to forget.
	Event event.Seq
}

// Forget destroys the keys of a Secret's past versions. An event that names the keys comes first, so that any other
// missing key shows damage, and so that a crash only puts off their destruction to the next start.
func (s *Store) Forget(ctx context.Context, secret event.Subject, dryRun bool) (Forgetting, error) {
	origin, err := originOf(ctx, secret)
	if err != nil {
		return Forgetting{}, err
	}
	for {
		f, note, err := s.findForgettable(secret)
		if err != nil || dryRun {
			return f, err
		}
		if len(f.Versions) > 0 {
			if err := s.Fits(Need{}); err != nil {
				return f, err
			}
			note.Actor, note.Data.Request = origin.Actor, origin.Request
			guard := event.Guard{Subject: secret, Version: f.Spared}
			f.Event, err = s.sequencer.Commit(ctx, events.Proposal{Drafts: []events.Draft{{Event: note}}, Guards: []event.Guard{guard}})
		}
		if err == nil {
			return f, s.destroyForgotten(context.WithoutCancel(ctx))
		} else if !errors.Is(err, events.ErrConflict) {
			return f, err
		}
	}
}

// findForgettable lists the past versions that still have a key, and drafts the event that gives those up.
func (s *Store) findForgettable(secret event.Subject) (f Forgetting, note event.Event, err error) {
	note = event.Event{Type: event.TypePrefix + event.SecretForgotten, Subject: secret, Data: event.Data{Op: event.Note}}
	seen := map[string]bool{} // a deletion shares the key of the version before it
	for stored, err := range s.projection.History(projections.Query{Subject: secret, Through: s.projection.Cursor().Seq, NewestFirst: true}) {
		var ev event.Event
		if err == nil {
			err = event.Unmarshal(stored.Body, &ev)
		}
		if err != nil {
			return f, note, err
		}
		if ev.Data.Sealed == nil || seen[ev.Data.Sealed.KeyID] {
			continue
		}
		keyID, latest := ev.Data.Sealed.KeyID, len(seen) == 0
		if seen[keyID] = true; latest {
			note.UID = ev.UID
		}
		switch forgotten, err := s.projection.Forgotten(keyID); {
		case err != nil:
			return f, note, err
		case latest && ev.Data.Op == event.Put:
			f.Spared = ev.ID
		case forgotten == 0:
			f.Versions, note.Data.Forgotten = append(f.Versions, ev.ID), append(note.Data.Forgotten, keyID)
		}
	}
	if len(seen) == 0 {
		missing := apierrors.NewNotFound(core.Secrets.GVR().GroupResource(), secret.Name)
		if h := s.projection.Horizon(); h != 0 {
			missing.ErrStatus.Message += fmt.Sprintf("; if it was deleted by event %d, its keys were destroyed when the log was trimmed", h)
		}
		return f, note, missing
	}
	slices.Reverse(f.Versions)
	note.Data.Reason = fmt.Sprintf("past versions whose keys were destroyed: %d", len(f.Versions))
	return f, note, nil
}

// destroyForgotten destroys every key that the log has given up and the vault still has.
func (s *Store) destroyForgotten(ctx context.Context) error {
	for keyID, err := range s.projection.ForgottenKeys() {
		if err == nil {
			err = s.vault.Destroy(ctx, keyID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
