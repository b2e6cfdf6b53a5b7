package link

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"wake/schemas/nodelink"
)

// Dial opens a connection to a server, which the link will close.
//
// A connection should close when it fails, not reconnect. Messages are lost in between, and a close tells every
// request and tunnel so at once.
type Dial func(context.Context) (*nats.Conn, error)

// redialPause is the least time from one dial to the next.
const redialPause = 500 * time.Millisecond

// stayConnected uses one connection after another until ctx ends.
func (l *Link) stayConnected(ctx context.Context, dial Dial) {
	for warned := (time.Time{}); ctx.Err() == nil; {
		next := time.After(redialPause)
		conn, err := dial(ctx)
		if err == nil {
			if !warned.IsZero() {
				slog.Info("reached the server", "node", l.node)
			}
			warned, err = time.Time{}, l.use(ctx, conn)
		}
		if time.Since(warned) > time.Minute && ctx.Err() == nil {
			slog.Warn("cut off from the server; pods keep running", "node", l.node, "error", err)
			warned = time.Now()
		}
		select {
		case <-ctx.Done():
		case <-next:
		}
	}
}

// use follows the cluster over a connection, and says why that ended.
func (l *Link) use(ctx context.Context, conn *nats.Conn) error {
	defer conn.Close()
	ctx, end := context.WithCancel(ctx)
	defer end()
	if err := l.listener.listen(ctx, conn); err != nil {
		return err
	}
	l.conn.Store(conn)
	go l.beat(ctx, conn)
	l.follow(ctx, conn)
	if err := conn.LastError(); err != nil {
		return err
	}
	return errors.New("the connection was closed")
}

// beat sends heartbeats until ctx ends.
func (l *Link) beat(ctx context.Context, conn *nats.Conn) {
	ticker := time.NewTicker(nodelink.HeartbeatEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			_ = conn.Publish(nodelink.RequestSubject(l.node, nodelink.Heartbeat), nil) // use tells of a connection that fails
		}
	}
}
