package link

import (
	"context"
	"fmt"
	"net"

	"github.com/nats-io/nats.go"

	"wake/events/tunnel"
	"wake/schemas/nodelink"
)

// backlog bounds the tunnels that wait to be accepted. The server gives up on any more.
const backlog = 256

// Listener accepts the connections that a server opens to this node. It outlasts the link's own connections; they do not.
func (l *Link) Listener() net.Listener { return l.listener }

type listener struct {
	node    string
	life    context.Context
	end     context.CancelFunc
	waiting chan func() (net.Conn, error)
}

func newListener(ctx context.Context, node string) *listener {
	l := &listener{node: node, waiting: make(chan func() (net.Conn, error), backlog)}
	l.life, l.end = context.WithCancel(ctx)
	return l
}

// listen takes requests for tunnels on a connection. They end with ctx.
func (l *listener) listen(ctx context.Context, conn *nats.Conn) error {
	_, err := conn.Subscribe(nodelink.DialSubject(l.node), func(dial *nats.Msg) {
		up, down := nodelink.TunnelSubjects(l.node, string(dial.Data))
		select {
		case l.waiting <- func() (net.Conn, error) { return tunnel.Accept(ctx, tunnel.Ends{Conn: conn, In: down, Out: up}) }:
		default:
		}
	})
	if err != nil {
		return fmt.Errorf("listening for the server: %w", err)
	}
	return nil
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		select {
		case <-l.life.Done():
			return nil, net.ErrClosed
		case accept := <-l.waiting:
			if conn, err := accept(); err == nil { // otherwise its connection has closed meanwhile
				return conn, nil
			}
		}
	}
}

func (l *listener) Close() error   { l.end(); return nil }
func (l *listener) Addr() net.Addr { return &net.UnixAddr{Net: "nats", Name: l.node} }
