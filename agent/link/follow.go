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
		err := l.open(ctx, session)
		for ; err == nil; err = l.step(ctx, session) {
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

// open starts a session, and publishes the view that its first update leads to.
func (l *Link) open(ctx context.Context, session string) error {
	held := l.mirror.held()
	next, last, err := l.read(ctx, session, nodelink.Open, nodelink.OpenRequest{Session: session, Held: held})
	if err != nil {
		return err
	}
	l.mirror.prune(next, held, last.Outdated)
	v, changes := l.mirror.advance(l.View(), next, last.Seq)
	l.publish(v, changes, true)
	return nil
}

// step publishes the view that a session's next update leads to.
func (l *Link) step(ctx context.Context, session string) error {
	next, last, err := l.read(ctx, session, nodelink.Sync, nodelink.SyncRequest{Session: session})
	if err != nil {
		return err
	}
	v, changes := l.mirror.advance(l.View(), next, last.Seq)
	l.publish(v, changes, false)
	return nil
}

// read gives the whole update that a request begins, and its last part.
func (l *Link) read(ctx context.Context, session string, method nodelink.Method, request any) (news, nodelink.Update, error) {
	for whole := (news{}); ; method, request = nodelink.Sync, (nodelink.SyncRequest{Session: session}) {
		part, err := call[nodelink.Update](ctx, l, method, request)
		if err == nil {
			err = whole.add(part)
		}
		if err != nil || !part.More {
			return whole, part, err
		}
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
