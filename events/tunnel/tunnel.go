// Package tunnel carries a byte stream over a pair of NATS subjects.
// It is how a server reaches an agent for logs and exec, although the agent only ever dials out.
//
// Each message is a frame: one byte of type, then any data. A side may have window data frames unacknowledged,
// so a slow reader slows its writer and nothing queues without bound. Each side also pings, since one whose
// machine has lost power or its cable cannot say that it has closed.
package tunnel

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	frameHello = 'H' // the accepting side is listening
	frameData  = 'D'
	frameAck   = 'A' // a data frame has been read
	frameClose = 'C'
	framePing  = 'P'

	window    = 16
	frameSize = 32 << 10

	defaultPing = 2 * time.Second
	missedPings = 5
)

// Ends says where one side of a tunnel listens and speaks.
type Ends struct {
	Conn    *nats.Conn
	In, Out string
	// Ping, unless it is 0, replaces the usual time between pings. Both sides must have the same.
	Ping time.Duration
}

// Dial listens, calls ring to have the other side Accept, and waits for it until ctx ends.
// The tunnel lasts until either side closes it or life ends.
func Dial(ctx, life context.Context, ends Ends, ring func() error) (net.Conn, error) {
	t, conn, err := open(life, ends)
	if err != nil {
		return nil, err
	}
	if err = ring(); err == nil {
		select {
		case <-t.hello:
			return conn, nil
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return nil, errors.Join(err, conn.Close())
}

// Accept answers a Dial.
func Accept(life context.Context, ends Ends) (net.Conn, error) {
	t, conn, err := open(life, ends)
	if err == nil {
		t.publish([]byte{frameHello})
	}
	return conn, err
}

// tunnel pumps between NATS and one end of a pipe, whose other end is the caller's and supplies deadlines.
type tunnel struct {
	Ends
	pipe    net.Conn
	end     context.CancelFunc
	hello   chan struct{}
	inbound chan []byte   // data frames, and then a close frame
	unacked chan struct{} // one for each data frame in flight

	silence atomic.Int32 // pings sent since anything was heard
	closed  atomic.Bool  // the other side has, and what it sent may still be waiting to be read
}

func open(life context.Context, ends Ends) (*tunnel, net.Conn, error) {
	ours, theirs := net.Pipe()
	ctx, end := context.WithCancel(life)
	t := &tunnel{
		Ends: ends, pipe: ours, end: end,
		hello: make(chan struct{}, 1), inbound: make(chan []byte, window+1), unacked: make(chan struct{}, window),
	}
	subscription, err := ends.Conn.Subscribe(ends.In, func(m *nats.Msg) { t.receive(m.Data) })
	if err != nil {
		end()
		return nil, nil, err
	}
	context.AfterFunc(ctx, func() {
		t.publish([]byte{frameClose})
		_, _ = subscription.Unsubscribe(), ours.Close() // each fails only if it is done already
	})
	go t.send(ctx)
	go t.deliver(ctx)
	go t.ping(ctx)
	return t, theirs, nil
}

// receive never blocks. A frame that breaks the protocol ends the tunnel.
func (t *tunnel) receive(frame []byte) {
	var (
		hello   chan<- struct{}
		inbound chan<- []byte
		unacked <-chan struct{}
	)
	if t.silence.Store(0); len(frame) > 0 {
		switch frame[0] {
		case framePing:
			return
		case frameHello:
			hello = t.hello
		case frameClose:
			t.closed.Store(true)
			inbound = t.inbound
		case frameData:
			inbound = t.inbound
		case frameAck:
			unacked = t.unacked
		}
	}
	select {
	case hello <- struct{}{}:
	case inbound <- frame:
	case <-unacked:
	default:
		t.end()
	}
}

func (t *tunnel) send(ctx context.Context) {
	defer t.end()
	frame := make([]byte, 1+frameSize)
	frame[0] = frameData
	for {
		n, err := t.pipe.Read(frame[1:])
		if err != nil {
			return
		}
		select {
		case t.unacked <- struct{}{}:
			t.publish(frame[:1+n])
		case <-ctx.Done():
			return
		}
	}
}

func (t *tunnel) deliver(ctx context.Context) {
	for {
		select {
		case frame := <-t.inbound:
			if frame[0] == frameClose {
				t.end()
				return
			}
			// If the caller has closed its end, send still has that caller's last bytes to pass on, and then ends the tunnel.
			_, _ = t.pipe.Write(frame[1:])
			t.publish([]byte{frameAck})
		case <-ctx.Done():
			return
		}
	}
}

func (t *tunnel) ping(ctx context.Context) {
	ticker := time.NewTicker(cmp.Or(t.Ping, defaultPing))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if t.silence.Add(1) > missedPings && !t.closed.Load() {
			t.end()
			return
		}
		t.publish([]byte{framePing})
	}
}

func (t *tunnel) publish(frame []byte) {
	if err := t.Conn.Publish(t.Out, frame); err != nil {
		t.end()
	}
}
