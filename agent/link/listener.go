package link

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/nats-io/nats.go"

	"wake/events/tunnel"
	"wake/schemas/nodelink"
)

// Listener accepts the connections that a server opens to this node.
func (l *Link) Listener() net.Listener { return l.listener }

type listener struct {
	life  context.Context
	conn  *nats.Conn
	node  string
	dials *nats.Subscription
}

func listen(life context.Context, conn *nats.Conn, node string) (*listener, error) {
	dials, err := conn.SubscribeSync(nodelink.DialSubject(node))
	if err != nil {
		return nil, fmt.Errorf("listening for the server: %w", err)
	}
	return &listener{life, conn, node, dials}, nil
}

func (l *listener) Accept() (net.Conn, error) {
	dial, err := l.dials.NextMsgWithContext(l.life)
	if err != nil {
		return nil, errors.Join(net.ErrClosed, err)
	}
	up, down := nodelink.TunnelSubjects(l.node, string(dial.Data))
	return tunnel.Accept(l.life, tunnel.Ends{Conn: l.conn, In: down, Out: up})
}

func (l *listener) Close() error   { return l.dials.Unsubscribe() }
func (l *listener) Addr() net.Addr { return &net.UnixAddr{Net: "nats", Name: l.node} }
