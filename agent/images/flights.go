package images

import (
	"context"
	"sync"
)

// flights lets concurrent callers share one run of the same work. Unlike with singleflight, the run outlives
// the caller that began it, and is cancelled when the last one leaves. The zero value is ready.
type flights struct {
	mu    sync.Mutex
	byKey map[string]*flight
}

type flight struct {
	callers int
	cancel  context.CancelFunc
	done    chan struct{}
	err     error // set before done is closed
}

func (f *flights) do(ctx context.Context, key string, work func(context.Context) error) error {
	joined := f.join(ctx, key, work)
	defer f.leave(key, joined)
	select {
	case <-joined.done:
		return joined.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *flights) join(ctx context.Context, key string, work func(context.Context) error) *flight {
	f.mu.Lock()
	defer f.mu.Unlock()
	if running := f.byKey[key]; running != nil && !running.landed() {
		running.callers++
		return running
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	started := &flight{callers: 1, cancel: cancel, done: make(chan struct{})}
	if f.byKey == nil {
		f.byKey = map[string]*flight{}
	}
	f.byKey[key] = started
	go func() {
		defer close(started.done)
		started.err = work(ctx)
	}()
	return started
}

func (f *flights) leave(key string, joined *flight) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if joined.callers--; joined.callers > 0 {
		return
	}
	joined.cancel()
	if f.byKey[key] == joined {
		delete(f.byKey, key)
	}
}

func (f *flight) landed() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}
