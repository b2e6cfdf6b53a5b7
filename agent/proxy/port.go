package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxHeaderBytes = 64 << 10
	// idleTimeout outlasts that of the usual load balancers in front, so that it is they who close an idle connection.
	idleTimeout = 2 * time.Minute
	// Requests in flight have so long once their port is no longer needed, and once the agent is stopping.
	drainTime, stopTime = 30 * time.Second, 2 * time.Second
)

// port is one on which the proxy listens.
type port struct {
	site     atomic.Pointer[site]
	listener net.Listener
	server   *http.Server
	// abort ends the port's requests, those that have become tunnels too.
	abort  context.CancelFunc
	served chan struct{}
}

func (p *proxy) open(ctx context.Context, number int32, s *site) (*port, error) {
	config := net.ListenConfig{Control: giveUpAfter(p.patience)}
	listener, err := config.Listen(ctx, "tcp4", netip.AddrPortFrom(p.NodeIP, uint16(number)).String())
	if err != nil {
		return nil, err
	}
	life, abort := context.WithCancel(context.WithoutCancel(ctx))
	o := &port{listener: p.connections.guard(listener), abort: abort, served: make(chan struct{})}
	o.site.Store(s)
	o.server = &http.Server{
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.handle(o.site.Load(), w, r) }),
		BaseContext:       func(net.Listener) context.Context { return life },
		ErrorLog:          p.log,
		ReadHeaderTimeout: p.patience / 3, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		Protocols: new(http.Protocols), HTTP2: &http.HTTP2Config{WriteByteTimeout: p.patience},
	}
	o.server.Protocols.SetHTTP1(true)
	o.server.Protocols.SetHTTP2(s.secure)
	o.server.Protocols.SetUnencryptedHTTP2(!s.secure)
	go func() { // until the listener is closed
		defer close(o.served)
		if !s.secure {
			_ = o.server.Serve(o.listener)
			return
		}
		o.server.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return o.site.Load().certificate(hello)
		}}
		_ = o.server.ServeTLS(o.listener, "", "")
	}()
	return o, nil
}

// close frees the port at once. The function that it returns waits for the requests in flight.
func (o *port) close(ctx context.Context) (drain func()) {
	_ = o.listener.Close() // Shutdown would too, but only later
	return func() {
		<-o.served
		grace, end := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer end()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(stopTime, end) })()
		_ = o.server.Shutdown(grace) // what is left is closed all the same
		o.abort()
		_ = o.server.Close()
	}
}

// giveUpAfter makes the kernel end a connection whose peer has taken none of what was sent for that long.
// Accepted connections inherit it, so it holds for tunnels too, which no deadline of HTTP's does.
func giveUpAfter(patience time.Duration) func(_, _ string, c syscall.RawConn) error {
	return func(_, _ string, c syscall.RawConn) error {
		return c.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(patience.Milliseconds())) // without it, TCP's own limits hold
		})
	}
}

// bindFault is the gist of a failure to listen.
func bindFault(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	return err.Error()
}
