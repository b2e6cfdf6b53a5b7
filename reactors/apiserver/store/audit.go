package store

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/events"
	"wake/projections"
	"wake/schemas/event"
)

// Scan passes the stored events in a range to use, checking their chain on the way.
func (s *Store) Scan(ctx context.Context, r events.Range, use func([]*events.Message) error) error {
	return s.log.Scan(ctx, r, use)
}

// Audit reads the whole stored log with its checkpoint, and checks the digest and the chain, that each sealed value opens
// unless it was forgotten, and that the projection is what they fold to. It calls seen with each event and the last
// that there will be.
func (s *Store) Audit(ctx context.Context, seen func(m *events.Message, last event.Seq) error) error {
	if !s.auditing.TryLock() {
		return apierrors.NewTooManyRequests("another verification is under way", 10)
	}
	defer s.auditing.Unlock()
	base, err := s.auditCheckpoint(ctx)
	if err != nil {
		return err
	}
	return s.projection.Audit(base, func(r events.Range, apply func([]*events.Message) error) error {
		return s.Scan(ctx, r, func(run []*events.Message) error {
			for _, m := range run {
				if err := s.opens(ctx, &m.Event); err != nil {
					return err
				}
				if err := seen(m, r.Last); err != nil {
					return err
				}
			}
			return apply(run)
		})
	})
}

// auditCheckpoint checks the one in force, if there is one, and gives it once the projection starts there.
func (s *Store) auditCheckpoint(ctx context.Context) (*projections.Checkpoint, error) {
	stored, err := s.log.Checkpoint(ctx)
	if stored == nil {
		return nil, err
	}
	c, err := projections.DecodeCheckpoint(stored)
	if err != nil {
		return nil, err
	}
	sealed, err := c.Sealed()
	for i := 0; i < len(sealed) && err == nil; i++ {
		err = s.opens(ctx, sealed[i])
	}
	if err != nil {
		return nil, err
	}
	// The event that records the checkpoint comes after it, so there is something to replay.
	return c, cmp.Or(s.projection.Await(ctx, c.Through+1), s.projection.Trim(ctx, c))
}

func (s *Store) opens(ctx context.Context, ev *event.Event) error {
	if ev.Data.Sealed == nil {
		return nil
	}
	if _, _, err := s.unseal(ctx, ev.Subject, ev.Data.Sealed); err != nil {
		return fmt.Errorf("event %d: %w", ev.ID, err)
	}
	return nil
}
