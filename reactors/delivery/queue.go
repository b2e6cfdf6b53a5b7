package delivery

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// The window is what a queue may hold from its oldest unacknowledged event on. An event larger than it goes alone.
const (
	windowEvents = 256
	windowBytes  = 2 << 20
)

// serveQueue keeps a NATS queue filled. Its clients are let in for as long as this runs.
func (f *feed) serveQueue(ctx context.Context) (err error) {
	// An event has the same number in every queue, so an acknowledgement from before a restart cannot hit another.
	queue, err := f.config.Broker.OpenQueue(ctx, f.Name, f.secrets.natsToken(), f.progress.now().Delivered+1)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, queue.Close()) }()
	if _, err := f.config.ListenNATS(); err != nil {
		return err
	}
	f.progress.clearError()
	f.ready()

	type queued struct {
		number uint64
		weight int64
	}
	window, waiting := semaphore.NewWeighted(windowBytes), make(chan queued, windowEvents)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(waiting)
		for {
			_, body, err := f.next(ctx)
			if err != nil {
				return err
			}
			weight := int64(min(max(len(body), windowBytes/windowEvents), windowBytes))
			if err := window.Acquire(ctx, weight); err != nil {
				return err
			}
			number, err := queue.Put(ctx, body)
			if err != nil {
				return err
			}
			waiting <- queued{number, weight}
		}
	})
	group.Go(func() error {
		for oldest := range waiting {
			if err := queue.AwaitAck(ctx, oldest.number); err != nil {
				return err
			}
			f.progress.acknowledge()
			window.Release(oldest.weight)
		}
		return nil
	})
	return group.Wait()
}
