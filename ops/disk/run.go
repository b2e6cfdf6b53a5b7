package disk

import (
	"context"
	"errors"
	"log/slog"
	"syscall"
	"time"
)

// lookEvery is how often the disk is measured besides at each write, for the sake of what is written in the background.
const lookEvery = time.Second

// Run calls serve once the disk has room. If a full disk is what ends or cripples it, it is called again once there is
// room again. It returns when ctx ends, or when serve does for any other reason.
func (g *Guard) Run(ctx context.Context, serve func(context.Context) error) error {
	for {
		if err := g.awaitRoom(ctx); err != nil {
			return err
		}
		g.Heed(nil)
		serving, stop := context.WithCancel(ctx)
		watched := make(chan struct{})
		go func() {
			defer close(watched)
			g.watch(serving, stop)
		}()
		err := serve(serving)
		stop()
		<-watched
		if ctx.Err() != nil || !g.isToBlame(err) {
			return err
		}
		slog.Warn("starting anew, after a write that met a full disk", "error", err)
		if err := rest(ctx); err != nil {
			return err
		}
	}
}

// Heed gives the guard a way to ask whether the broker that serve has started has met a full disk.
func (g *Guard) Heed(starved func() bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.starved = starved
}

func (g *Guard) isStarved() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.starved != nil && g.starved()
}

func (g *Guard) isToBlame(err error) bool {
	if g.isStarved() || errors.Is(err, syscall.ENOSPC) {
		return true
	}
	// NATS passes on errors as text, if at all.
	s, failure := measure(g.dir)
	return err != nil && failure == nil && s.writable < floor
}

// watch stops a starved server only once there is room, since until then it still answers reads.
func (g *Guard) watch(ctx context.Context, stop context.CancelFunc) {
	for rest(ctx) == nil {
		if _, level, err := g.check(); err == nil && level != full && g.isStarved() {
			stop()
		}
	}
}

func (g *Guard) awaitRoom(ctx context.Context) error {
	for {
		if _, level, err := g.check(); err != nil || level != full {
			return err
		}
		if err := rest(ctx); err != nil {
			return err
		}
	}
}

func rest(ctx context.Context) error {
	select {
	case <-time.After(lookEvery):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
