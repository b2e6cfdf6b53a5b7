package store

import (
	"context"

	"wake/schemas/event"
)

// Lag counts the events that the log has and the projection does not have yet.
func (s *Store) Lag(ctx context.Context) (event.Seq, error) {
	last, err := s.log.LastSeq(ctx)
	return last - min(last, s.projection.Cursor().Seq), err
}
