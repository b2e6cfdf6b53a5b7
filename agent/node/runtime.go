package node

import (
	"context"
	"time"
)

const (
	pingTimeout = 2 * time.Second
	// runtimeGrace is how long containerd may fail to answer, as it does while it restarts, before the node is not ready.
	runtimeGrace = 30 * time.Second
)

// runtimeWatch remembers since when containerd has not answered.
type runtimeWatch struct {
	ping        func(context.Context) error
	silentSince time.Time
}

// fault asks containerd, and gives its error once it has failed every time for runtimeGrace.
func (w *runtimeWatch) fault(ctx context.Context, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err := w.ping(ctx)
	switch {
	case err == nil:
		w.silentSince = time.Time{}
	case w.silentSince.IsZero():
		w.silentSince = now
	case now.Sub(w.silentSince) >= runtimeGrace:
		return err
	}
	return nil
}
