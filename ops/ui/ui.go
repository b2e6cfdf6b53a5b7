// Package ui is the web page of `wake ui`, and the local server between it and the cluster.
//
// The server holds the caller's credentials, and the page never does. So the server lets in only a browser that has
// shown its token, and passes on only the questions in forward.go, none of which changes anything or returns a Secret.
// The page is plain modules in page/, served as they are written.
package ui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"
)

// DefaultAddress is the same for everyone, so that a link in a report opens on its reader's own `wake ui`.
const DefaultAddress = "127.0.0.1:7443"

// Cluster answers a GET as the user who runs the server.
type Cluster interface {
	Get(ctx context.Context, path string, query url.Values) (io.ReadCloser, error)
}

// Options say what to serve, and where.
type Options struct {
	Cluster Cluster
	// Listen is HOST:PORT, or empty for DefaultAddress or else any free port of its host.
	Listen string
	// Invite gets a URL that lets one browser in: at the start, and again whenever the last has been used.
	Invite func(url string, again bool)
	Warn   func(text string)
}

// Serve runs until its context ends.
func Serve(ctx context.Context, o Options) error {
	listener, err := listen(ctx, o.Listen)
	if err != nil {
		return fmt.Errorf("%w; --listen takes HOST:PORT, as in %s", err, DefaultAddress)
	}
	address := listener.Addr().(*net.TCPAddr)
	if !address.IP.IsLoopback() {
		o.Warn("the page is served to the network without TLS, so whoever can read that traffic can read what you may; an SSH tunnel to loopback avoids that")
	}
	name, _, _ := net.SplitHostPort(o.Listen) // the default has no name
	g := newGate(name, address, o.Invite)

	mux := http.NewServeMux()
	mux.Handle("GET /", g.welcome(page()))
	mux.Handle("GET /api/{question}", g.admit(forwarder{o.Cluster}))
	server := &http.Server{
		Handler: withPolicy(g.checkHost(mux)), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // nothing that it serves is worth waiting for
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	var config net.ListenConfig
	if address != "" {
		return config.Listen(ctx, "tcp", address)
	}
	listener, err := config.Listen(ctx, "tcp", DefaultAddress)
	if errors.Is(err, syscall.EADDRINUSE) {
		return config.Listen(ctx, "tcp", "127.0.0.1:0")
	}
	return listener, err
}
