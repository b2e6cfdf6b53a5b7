package isolate

import (
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"
)

// patience is how long a test waits for what should happen at once, even on a busy machine.
const patience = time.Minute

// Reply is what a server started by Serve says.
type Reply struct {
	// Name is the server's, and Client is the address from which it saw the call come.
	Name, Client string
}

// Serve answers TCP and UDP on an address of the namespace until the test ends.
func (n Network) Serve(t testing.TB, name, address string) {
	t.Helper()
	var streams net.Listener
	var datagrams net.PacketConn
	err := n.Do(func() (err error) {
		var config net.ListenConfig
		if streams, err = config.Listen(t.Context(), "tcp4", address); err == nil {
			datagrams, err = config.ListenPacket(t.Context(), "udp4", address)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = streams.Close(), datagrams.Close() })
	reply := func(client net.Addr) []byte {
		return []byte(name + " " + netip.MustParseAddrPort(client.String()).Addr().String())
	}
	go func() {
		for conn, err := streams.Accept(); err == nil; conn, err = streams.Accept() {
			_, _ = conn.Write(reply(conn.RemoteAddr()))
			_ = conn.Close()
		}
	}()
	go func() {
		for _, client, err := datagrams.ReadFrom(make([]byte, 1)); err == nil; _, client, err = datagrams.ReadFrom(make([]byte, 1)) {
			_, _ = datagrams.WriteTo(reply(client), client)
		}
	}()
}

// Dial connects from the namespace.
func (n Network) Dial(protocol, address string, timeout time.Duration) (conn net.Conn, err error) {
	err = n.Do(func() error {
		conn, err = (&net.Dialer{Timeout: timeout}).Dial(protocol, address)
		return err
	})
	return conn, err
}

// Call asks a server started by Serve, once, over a new "tcp" or "udp" connection.
func (n Network) Call(protocol, address string) (Reply, error) {
	conn, err := n.Dial(protocol, address, patience)
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = conn.Close() }()
	return Ask(conn)
}

// Ask gets a Reply over a connection. Over UDP it may be repeated.
func Ask(conn net.Conn) (Reply, error) {
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return Reply{}, err
	}
	if _, datagrams := conn.(net.PacketConn); datagrams {
		if _, err := io.WriteString(conn, "?"); err != nil {
			return Reply{}, err
		}
	}
	buffer := make([]byte, 512)
	size, err := conn.Read(buffer)
	name, client, _ := strings.Cut(string(buffer[:size]), " ")
	return Reply{name, client}, err
}

// WantReply checks that a call reaches the server of that name, which sees it come from client.
func (n Network) WantReply(t testing.TB, protocol, address, name, client string) {
	t.Helper()
	if got, err := n.Call(protocol, address); err != nil || got != (Reply{name, client}) {
		t.Errorf("%s to %s: got %+v (%v), want %s to see %s", protocol, address, got, err, name, client)
	}
}

// WantSilence checks that a TCP connection is neither accepted nor refused.
func (n Network) WantSilence(t testing.TB, address string) {
	t.Helper()
	if _, err := n.Dial("tcp", address, 200*time.Millisecond); !os.IsTimeout(err) {
		t.Errorf("connecting to %s: got %v, want a timeout", address, err)
	}
}

// Await fails the test unless check comes to return nil.
func Await(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("still, after %v: %v", patience, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
