package store

import (
	"context"

	"wake/events"
	"wake/projections"
	"wake/schemas/event"
)

// Lag counts the events that the log has and the projection does not have yet.
func (s *Store) Lag(ctx context.Context) (event.Seq, error) { return lag(ctx, s.log, s.projection) }

func lag(ctx context.Context, log *events.Log, projection *projections.Projection) (event.Seq, error) {
	last, err := log.LastSeq(ctx)
	return last - min(last, projection.Cursor().Seq), err
}
