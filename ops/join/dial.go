package join

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"wake/schemas/member"
	"wake/schemas/nodelink"
	"wake/schemas/report"
)

// A connection ends when more than missedPings go unanswered, or a write is stuck for as long.
const (
	pingEvery   = 2 * time.Second
	missedPings = 2
)

// Dial opens one connection for the node's link. It first asks for a certificate and for where the servers are,
// so neither is ever out of date. It may fail with ErrRemoved.
func (m *Machine) Dial(ctx context.Context) (*nats.Conn, error) {
	welcome, err := m.Ask(ctx, "")
	if err != nil {
		return nil, err
	}
	conn, err := m.Connect(welcome)
	if err != nil || m.Endpoints == (member.Endpoints{}) {
		return conn, err
	}
	// A change of servers closes the links that there are, which this one may not have been yet. A server must not miss it.
	if _, err := m.Ask(ctx, ""); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Connect opens a connection with the certificate in a welcome, to the leader. It does not outlast a failure.
func (m *Machine) Connect(welcome *report.Welcome) (*nats.Conn, error) {
	leader := welcome.Servers[0].NATS
	conn, err := nats.Connect(leader,
		nats.Secure(m.Credentials(welcome)), nats.CustomInboxPrefix(nodelink.Inbox(m.Node)), nats.NoReconnect(), nats.Timeout(askTimeout),
		nats.PingInterval(pingEvery), nats.MaxPingsOutstanding(missedPings), nats.FlusherTimeout((missedPings+1)*pingEvery),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { slog.Warn("NATS client", "error", err) }))
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", leader, err)
	}
	return conn, nil
}

// Credentials are the machine's half of mutual TLS.
func (m *Machine) Credentials(welcome *report.Welcome) *tls.Config {
	config := m.trust()
	config.Certificates = []tls.Certificate{{Certificate: [][]byte{welcome.Certificate}, PrivateKey: m.key}}
	return config
}
