package events

import (
	"crypto/tls"
	"sync"
	"sync/atomic"
	"time"
)

// handshakeTimeout is how long a stranger may hold a connection.
const handshakeTimeout = 10 * time.Second

// port is the broker's door for clients outside this process.
type port struct {
	opening     sync.Mutex
	certificate atomic.Pointer[tls.Certificate]
}

func (p *port) tlsConfig() *tls.Config {
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return p.certificate.Load(), nil }}
}

// Listen takes TLS connections on a port from now on. Once it has succeeded, a further call only replaces the certificate.
func (b *Broker) Listen(number uint16, certificate tls.Certificate) error {
	b.port.opening.Lock()
	defer b.port.opening.Unlock()
	if b.port.certificate.Store(&certificate); b.server.Addr() != nil {
		return nil
	}
	b.options.Port = int(number)
	b.server.AcceptLoop(make(chan struct{})) // returns at once; the server owns the loop
	return b.logger.fatal()
}
