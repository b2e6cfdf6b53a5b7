package projections

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"wake/events"
)

// Follow keeps the projection in step with a log at both its ends, until ctx ends or the log fails.
// A projection that is empty, or so far behind that its next event has been trimmed, starts from the checkpoint.
func (p *Projection) Follow(ctx context.Context, log *events.Log) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.followHead(ctx, log) })
	group.Go(func() error { return p.followStart(ctx, log) })
	return group.Wait()
}

func (p *Projection) followHead(ctx context.Context, log *events.Log) error {
	for {
		if err := log.Follow(ctx, p.Cursor(), p.Apply); !errors.Is(err, events.ErrTrimmed) {
			return err
		}
		c, err := p.newerCheckpoint(ctx, log)
		if c != nil {
			slog.Info("restoring the projections from the log's checkpoint", "event", c.Through)
			err = p.Restore(c)
		}
		if err != nil {
			return err
		}
	}
}

func (p *Projection) followStart(ctx context.Context, log *events.Log) error {
	for {
		c, err := p.newerCheckpoint(ctx, log)
		if c != nil {
			err = p.Trim(ctx, c)
		}
		if err != nil {
			return err
		}
		select {
		case <-p.trimOrdered:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// newerCheckpoint gives the log's, unless the projection starts there already. It waits out an election, but not damage.
func (p *Projection) newerCheckpoint(ctx context.Context, log *events.Log) (*Checkpoint, error) {
	for {
		start, err := log.Start(ctx)
		if err == nil && start.Seq <= p.Horizon() {
			return nil, nil
		}
		var stored []byte
		if err == nil {
			if stored, err = log.Checkpoint(ctx); err == nil {
				return DecodeCheckpoint(stored)
			}
		}
		if errors.As(err, new(*events.CorruptionError)) {
			return nil, err
		}
		select {
		case <-time.After(time.Second):
			slog.Debug("trying again to read the log's checkpoint", "error", err)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
