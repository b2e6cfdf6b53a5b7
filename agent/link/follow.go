package link

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"wake/projections/view"
	"wake/schemas/nodelink"
)

// follow keeps the view up to date until conn closes. After any other failure it lists again, in a new session.
func (l *Link) follow(ctx context.Context, conn *nats.Conn) {
	const firstPause, longestPause = 5 * time.Millisecond, 2 * time.Second
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		session := rand.Text()
		err := l.step(ctx, nodelink.SyncRequest{Session: session, First: true, Held: l.mirror.held()})
		for ; err == nil; err = l.step(ctx, nodelink.SyncRequest{Session: session}) {
			pause = firstPause
			l.following.Store(conn)
		}
		l.following.Store(nil)
		if conn.IsClosed() {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		// At start-up the server may be a moment from listening.
		if !errors.Is(err, nats.ErrNoResponders) || pause == longestPause {
			slog.Warn("lost the server; listing again", "node", l.node, "error", err)
		}
	}
}

// step reads one whole update and publishes the view that it leads to.
func (l *Link) step(ctx context.Context, request nodelink.SyncRequest) error {
	next := news{}
	for part := request; ; part = (nodelink.SyncRequest{Session: request.Session}) {
		update, err := call[nodelink.Update](ctx, l, nodelink.Sync, part)
		if err == nil {
			err = next.add(update)
		}
		if err != nil {
			return err
		} else if update.More {
			continue
		}
		if request.First {
			l.mirror.prune(next, request.Held, update.Outdated)
		}
		v, changes := l.mirror.advance(l.View(), next, update.Seq)
		l.publish(v, changes, request.First)
		return nil
	}
}

// publish tells observers even of a view that is no different if it is a session's first, since a new session knows
// nothing of what they have reported.
func (l *Link) publish(next *view.View, changes []view.Change, first bool) {
	l.observing.Lock()
	defer l.observing.Unlock()
	l.mu.Lock()
	moved := next.Seq() != l.view.Seq() || len(changes) > 0
	l.view = next
	close(l.advanced)
	l.advanced = make(chan struct{})
	l.mu.Unlock()
	if moved || first {
		for _, observer := range l.observers {
			observer(next, changes)
		}
	}
}
