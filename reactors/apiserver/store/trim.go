package store

import (
	"context"
	"fmt"

	"wake/events"
	"wake/schemas/event"
)

// CommitTrim appends the event that gives up the start of the log, and with it the sealing keys that only that needs:
// `wake forget` could not find them later, and the archives hold what they open.
func (s *Store) CommitTrim(ctx context.Context, trim *event.Trim, keyIDs []string) error {
	// The events that gave up keys before may be about to go, and the record of what is to be destroyed with them.
	if err := s.destroyForgotten(ctx); err != nil {
		return err
	}
	_, err := s.sequencer.Commit(ctx, events.Proposal{Drafts: []events.Draft{{Event: event.Event{
		Type: event.TypePrefix + event.LogTrimmed, Subject: event.TrimSubject, Actor: "wake:retention",
		Data: event.Data{
			Op: event.Note, Trim: trim, Forgotten: keyIDs,
			Reason: fmt.Sprintf("the events up to %d are gone; the last of them are in %s on %s", trim.Through, trim.Archive, trim.Server),
		},
	}}}})
	return err
}

// FinishTrim removes what the trim in force gives up. It may be repeated.
// The events go first, since destroying a key takes time, and some room on the disk.
func (s *Store) FinishTrim(ctx context.Context) error {
	if err := s.log.Purge(ctx); err != nil {
		return err
	}
	return s.destroyForgotten(ctx)
}
