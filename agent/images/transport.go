package images

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"
)

const (
	dialTimeout = 10 * time.Second
	// stallTimeout is how long a registry may stay silent. A pull that makes progress may take any time.
	stallTimeout = time.Minute
)

// newTransport speaks only HTTP/1, in which a connection is read only while someone waits for it.
// So a slow disk is never taken for a stalled registry.
func newTransport(patience time.Duration) *http.Transport {
	dialer := net.Dialer{Timeout: dialTimeout}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatientConn{conn, patience}, nil
		},
		MaxIdleConns:    8,
		IdleConnTimeout: patience / 2,
	}
}

// impatientConn fails a read that waits too long.
type impatientConn struct {
	net.Conn
	patience time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// Not a timeout in type, or containerd would wait it out several times over.
		err = fmt.Errorf("stalled: the registry sent nothing for %s", c.patience)
	}
	return n, err
}

// Write restarts the wait, since the read for a request's answer begins while the connection is still idle.
func (c impatientConn) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
