package store

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/events"
	"wake/schemas/event"
)

// Scan passes the stored events in a range to use, checking their chain on the way.
func (s *Store) Scan(ctx context.Context, r events.Range, use func([]*events.Message) error) error {
	return s.log.Scan(ctx, r, use)
}

// Audit reads the whole stored log, and checks its chain, that each sealed value opens unless it was forgotten, and
// that the projection is what the log folds to. It calls seen with each event and the last that there will be.
func (s *Store) Audit(ctx context.Context, seen func(m *events.Message, last event.Seq) error) error {
	if !s.auditing.TryLock() {
		return apierrors.NewTooManyRequests("another verification is under way", 10)
	}
	defer s.auditing.Unlock()
	return s.projection.Audit(func(through events.Cursor, apply func([]*events.Message) error) error {
		return s.Scan(ctx, events.Range{First: 1, Last: through.Seq}, func(run []*events.Message) error {
			for _, m := range run {
				if m.Data.Sealed != nil {
					if _, _, err := s.unseal(ctx, m.Subject, m.Data.Sealed); err != nil {
						return fmt.Errorf("event %d: %w", m.ID, err)
					}
				}
				if err := seen(m, through.Seq); err != nil {
					return err
				}
			}
			return apply(run)
		})
	})
}
