package tunnel_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"wake/events"
	"wake/events/tunnel"
)

func connect(t *testing.T) *nats.Conn {
	t.Helper()
	broker, err := events.StartBroker(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	conn, err := broker.ConnectGateway()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func pair(life context.Context, t *testing.T) (dialed, accepted net.Conn) {
	t.Helper()
	conn := connect(t)
	dialed, err := tunnel.Dial(t.Context(), life, tunnel.Ends{Conn: conn, In: "a", Out: "b"}, func() (err error) {
		accepted, err = tunnel.Accept(t.Context(), tunnel.Ends{Conn: conn, In: "b", Out: "a"})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return dialed, accepted
}

func TestEveryByteArrivesBeforeTheEnd(t *testing.T) {
	dialed, accepted := pair(t.Context(), t)
	sent := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() { _, _ = dialed.Write(sent) }()
	go func() {
		_, _ = io.CopyN(accepted, accepted, int64(len(sent)))
		accepted.Close()
	}()
	if echoed, err := io.ReadAll(dialed); err != nil || !bytes.Equal(echoed, sent) {
		t.Errorf("got %d of %d bytes back, or others: %v", len(echoed), len(sent), err)
	}
}

func TestAReaderThatStallsHoldsItsWriterBack(t *testing.T) {
	dialed, _ := pair(t.Context(), t)
	_ = dialed.SetWriteDeadline(time.Now().Add(300 * time.Millisecond))
	if n, err := dialed.Write(make([]byte, 64<<20)); !errors.Is(err, os.ErrDeadlineExceeded) || n > 1<<20 {
		t.Errorf("wrote %d bytes that nobody read: %v", n, err)
	}
}

func TestBothSidesEndWithOneSidesLife(t *testing.T) {
	life, end := context.WithCancel(t.Context())
	dialed, accepted := pair(life, t)
	end()
	for _, conn := range []net.Conn{dialed, accepted} {
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("reading gave %v", err)
		}
	}
}

// lonely is one side of a tunnel whose other side sends these frames and is never heard again.
func lonely(t *testing.T, frames ...string) (side net.Conn, sent *nats.Subscription) {
	t.Helper()
	conn := connect(t)
	sent, err := conn.SubscribeSync("b")
	if err == nil {
		side, err = tunnel.Accept(t.Context(), tunnel.Ends{Conn: conn, In: "a", Out: "b", Ping: 100 * time.Millisecond})
	}
	for _, frame := range frames {
		err = errors.Join(err, conn.Publish("a", []byte(frame)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return side, sent
}

func TestASideEndsWhenTheOtherFallsSilent(t *testing.T) {
	side, _ := lonely(t)
	_ = side.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := side.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("reading gave %v", err)
	}
}

func TestWhatCameBeforeACloseWaitsForASlowReader(t *testing.T) {
	side, sent := lonely(t, "Dlast words", "C")
	for range 10 { // more pings than a silent side is given
		if _, err := sent.NextMsg(time.Minute); err != nil {
			t.Fatal(err)
		}
	}
	if read, err := io.ReadAll(side); err != nil || string(read) != "last words" {
		t.Errorf("read %q: %v", read, err)
	}
}
