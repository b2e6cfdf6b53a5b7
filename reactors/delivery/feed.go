package delivery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"wake/events/positions"
	"wake/projections"
	"wake/reactors/apiserver/history"
	"wake/schemas/event"
	"wake/schemas/subscription"
)

const (
	// The pause after a failure doubles between these.
	firstPause, longestPause = 100 * time.Millisecond, 30 * time.Second
	// pageLength is how many sequences are read under one iterator.
	pageLength = 4096
)

// feed is one subscription at work.
type feed struct {
	*subscription.Subscription
	config     *Config
	projection *projections.Projection
	secrets    secrets
	progress   *progress
	// ready is called once a client could connect, or it is known why not.
	ready func()
	// stop returns once nothing more can be delivered, and the position is saved.
	stop func()
}

// startFeed resumes from the saved position, and returns once the feed is ready.
func startFeed(ctx context.Context, config *Config, book *positions.Book, sub *subscription.Subscription) (*feed, error) {
	f := &feed{Subscription: sub, config: config, projection: config.Store.Projection(), secrets: secrets{config.ClusterKey, sub.UID}}
	saved := checkpoint{Position: sub.Spec.After}
	if err := book.Load(ctx, string(sub.UID), &saved); err != nil {
		return nil, fmt.Errorf("subscription %s: %w", sub.Name, err)
	}
	f.progress = resume(saved)

	ready := make(chan struct{})
	f.ready = sync.OnceFunc(func() { close(ready) })
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	saving, stopSaving := context.WithCancel(context.WithoutCancel(ctx))
	running.Go(func() {
		defer stopSaving()
		f.run(ctx)
	})
	running.Go(func() { f.progress.keep(saving, book, string(sub.UID)) })
	f.stop = func() {
		cancel()
		running.Wait()
	}
	<-ready
	return f, nil
}

// run starts again from the position after every failure, until ctx ends.
func (f *feed) run(ctx context.Context) {
	defer f.ready()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		before := f.progress.now().Delivered
		err := f.deliver(ctx)
		if ctx.Err() != nil {
			return
		}
		f.progress.fail(err, time.Now())
		f.ready()
		if errors.Is(err, errAccessLost) {
			_ = f.awaitAccess(ctx, true) // it fails only if ctx has ended
			f.progress.clearError()
			pause = firstPause
		} else if f.progress.now().Delivered > before {
			pause = firstPause
		}
		rest(ctx, pause)
	}
}

// deliver goes on until something fails, or the creator loses access.
func (f *feed) deliver(ctx context.Context) error {
	if err := f.checkAccess(ctx); err != nil {
		return err
	}
	carry := f.serveQueue
	if f.Spec.Webhook != nil {
		carry = f.callWebhook
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return carry(ctx) })
	group.Go(func() error { return f.awaitAccess(ctx, false) })
	return group.Wait()
}

// next waits for the next selected event, which is unacknowledged from then on.
func (f *feed) next(ctx context.Context) (seq event.Seq, body []byte, err error) {
	for {
		after := f.progress.lastRead()
		if err := errors.Join(ctx.Err(), f.projection.Await(ctx, after+1)); err != nil {
			return 0, nil, err
		}
		through := min(f.projection.Cursor().Seq, after+pageLength)
		seq, body, err := f.first(after, through)
		switch horizon := f.projection.Horizon(); {
		case after < horizon:
			slog.Warn("a subscription misses events that have been trimmed", "subscription", f.Name, "first", after+1, "last", horizon)
			f.progress.miss(horizon)
		case err != nil:
			return 0, nil, err
		case seq == 0:
			f.progress.pass(through)
		default:
			// Asked after the event was read, so nothing that follows a loss of access gets out.
			if err := f.checkAccess(ctx); err != nil {
				return 0, nil, err
			}
			f.progress.take(seq)
			return seq, body, nil
		}
	}
}

// first finds the first selected event in (after, through], or gives 0.
func (f *feed) first(after, through event.Seq) (seq event.Seq, body []byte, err error) {
	filter := history.Filter{Scope: event.Subject{Namespace: f.Spec.Namespace}, Types: f.Spec.Types}
	for stored, err := range f.projection.History(filter.Query(after, through)) {
		if err != nil {
			return 0, nil, err
		}
		if stored.Subject == event.TrimSubject {
			f.progress.touch() // or after a crash, the saved position would claim a loss where there was none
		}
		if filter.Matches(stored) && f.Spec.Covers(stored.Subject.Resource) {
			body, err := withoutSealed(stored.Body)
			return stored.Seq, body, err
		}
	}
	return 0, nil, nil
}

// withoutSealed copies an event but for its ciphertext, which is of no use to a receiver, and could never be called back.
func withoutSealed(body []byte) ([]byte, error) {
	var ev event.Event
	if bytes.Contains(body, []byte(`"sealed":`)) {
		if err := event.Unmarshal(body, &ev); err != nil {
			return nil, err
		}
	}
	if ev.Data.Sealed == nil {
		return bytes.Clone(body), nil
	}
	ev.Data.Sealed = nil
	return event.Marshal(&ev)
}

// rest returns after a pause, or as soon as ctx ends.
func rest(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
