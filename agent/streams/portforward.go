package streams

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
)

// halfClosePatience is how long the pod may stay silent once the client has finished sending. The protocol does not
// tell a client that waits for the answer from one that has gone.
const halfClosePatience = 30 * time.Second

func (s *Server) servePortForward(w http.ResponseWriter, r *http.Request) {
	options, err := portforward.NewV4Options(r)
	if err != nil {
		refuse(w, err)
		return
	}
	pod := podOf(r)
	portforward.ServePortForward(w, r, forwarder{s.Pods, pod, r.Context().Done()}, pod.String(), "", options,
		idleTimeout, setupTimeout, portforward.SupportedProtocols)
}

type forwarder struct {
	pods Pods
	pod  types.NamespacedName
	over <-chan struct{} // closed when the session ends
}

// PortForward serves one connection. An error ends the client's whole session, so only a failure to connect is one.
func (f forwarder) PortForward(ctx context.Context, _, _ string, port int32, client io.ReadWriteCloser) error {
	conn, err := f.pods.Dial(ctx, f.pod, uint16(port))
	if err != nil {
		return fmt.Errorf("cannot connect to localhost:%d inside the pod: %w", port, err)
	}
	sent, answered := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(conn, client) // the other direction meets the same failure
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
		_ = conn.SetReadDeadline(time.Now().Add(halfClosePatience))
	}()
	go func() {
		defer close(answered)
		_, _ = io.Copy(client, patient{conn, sent}) // either end may hang up at any time
	}()
	select {
	case <-answered:
	case <-f.over:
	}
	return conn.Close()
}

// patient renews the read deadline for as long as the pod keeps answering a client that has finished sending.
type patient struct {
	conn net.Conn
	sent <-chan struct{}
}

func (p patient) Read(buffer []byte) (int, error) {
	select {
	case <-p.sent:
		if err := p.conn.SetReadDeadline(time.Now().Add(halfClosePatience)); err != nil {
			return 0, err
		}
	default:
	}
	return p.conn.Read(buffer)
}
