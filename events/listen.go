package events

import (
	"crypto/tls"
	"sync"
	"time"
)

// handshakeTimeout is how long a stranger may hold a connection.
const handshakeTimeout = 10 * time.Second

// port is the broker's door for clients outside this process.
type port struct {
	opening sync.Mutex
	// certificate is set before the port opens, and not after.
	certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)
}

// tlsConfig asks for a client's certificate, which nodes have and subscribers do not.
func (p *port) tlsConfig() *tls.Config {
	return &tls.Config{
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return p.certificate(hello) },
		ClientAuth:     tls.RequestClientCert,
	}
}

// Listen takes TLS connections on a port from now on. Once it has succeeded, a further call does nothing.
func (b *Broker) Listen(number uint16, certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)) error {
	b.port.opening.Lock()
	defer b.port.opening.Unlock()
	if b.server.Addr() != nil {
		return nil
	}
	b.port.certificate, b.options.Port = certificate, int(number)
	b.server.AcceptLoop(make(chan struct{})) // returns at once; the server owns the loop
	return b.logger.fatal()
}
