// Package events is the log: an embedded NATS server, the JetStream stream on it, the one sequencer that appends to
// the stream, and the followers that read it. It knows events and guards, and nothing of what the objects are.
//
// Three rules make the log trustworthy. An append is acknowledged only after an fsync. Every append names the sequence
// that it expects to follow, so no two writers can interleave. And every event holds the hash of the one before, which
// each follower checks, so a gap or a changed byte stops Wake instead of misleading it.
package events

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"wake/events/recovery"
)

// MaxMessage is the most that one NATS message may hold.
const MaxMessage = 8 << 20

// The accounts. Permissions alone would not keep a client from the log, since a reply subject or a push consumer can
// publish on its behalf. So only the servers' own connections are in the log's account.
const (
	logAccount         = "LOG"
	nodesAccount       = "NODES"
	queueAccountPrefix = "QUEUE"
)

// Broker is the embedded NATS server. Until Listen is called, its only clients are in this process.
type Broker struct {
	server  *server.Server
	options *server.Options // shared with server
	logger  brokerLogger
	grants  grants
	nodes   remoteNodes
	port    port
	spare   spareAccounts
	// replica, unless it is nil, holds the log in this broker's place.
	replica *Replica
}

// StartBroker starts NATS, with JetStream's files under dir.
func StartBroker(dir string) (*Broker, error) {
	logDir := filepath.Join(dir, server.JetStreamStoreDir, logAccount, "streams", StreamName)
	if err := recovery.UnpackLastBlock(logDir); err != nil {
		return nil, fmt.Errorf("readying the log in %s for writing: %w", dir, err)
	}
	if err := recovery.ExtendIndex(logDir); err != nil {
		slog.Info("JetStream may have to read the whole log before it starts", "reason", err)
	}
	return startBroker(dir, func(*server.Options) {})
}

func startBroker(dir string, adjust func(*server.Options)) (*Broker, error) {
	err := os.MkdirAll(dir, 0o700)
	if err != nil {
		return nil, err
	}
	b := &Broker{}
	b.options = &server.Options{
		ServerName: "wake", DontListen: true, NoSigs: true, MaxPayload: MaxMessage,
		Accounts:                   []*server.Account{server.NewAccount(logAccount), server.NewAccount(nodesAccount)},
		CustomClientAuthentication: doorman{b},
		TLSConfig:                  b.port.tlsConfig(),
		TLSTimeout:                 handshakeTimeout.Seconds(),

		JetStream: true, StoreDir: dir,
		// The default acknowledges first and syncs every two minutes.
		SyncAlways: true,
		// The default is a share of the space that is free at start, which a long history outgrows.
		JetStreamMaxStore: math.MaxInt64 / 2,
	}
	adjust(b.options)
	if b.server, err = server.NewServer(b.options); err != nil {
		return nil, fmt.Errorf("configuring NATS: %w", err)
	}
	b.server.SetLogger(&b.logger, false, false)
	b.server.Start()
	if err = b.logger.fatal(); err == nil {
		err = b.enableJetStream()
		err = cmp.Or(b.logger.fatal(), err)
	}
	if err != nil {
		b.Close()
		return nil, fmt.Errorf("starting JetStream in %s: %w", dir, err)
	}
	return b, nil
}

func (b *Broker) enableJetStream() error {
	if !b.server.ReadyForConnections(time.Minute) {
		return errors.New("the server did not become ready")
	}
	account, err := b.server.LookupAccount(logAccount)
	if err != nil {
		return err
	}
	return account.EnableJetStream(nil, nil)
}

// Close stops the server, which ends every connection.
func (b *Broker) Close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

// ConnectLog opens a connection that can read and append to the log.
func (b *Broker) ConnectLog() (*nats.Conn, error) {
	if b.replica != nil {
		return b.replica.ConnectLog()
	}
	return b.connect(logAccount, nil)
}

// ConnectGateway opens the server's end of the agents' links.
func (b *Broker) ConnectGateway() (*nats.Conn, error) { return b.connect(nodesAccount, nil) }

func (b *Broker) connect(accountName string, permissions *server.Permissions, options ...nats.Option) (*nats.Conn, error) {
	account, err := b.server.LookupAccount(accountName)
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	b.grants.add(token, grant{account: account, permissions: permissions})
	options = append(options, nats.InProcessServer(b.server), nats.Token(token), nats.MaxReconnects(-1), nats.Timeout(time.Minute),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { slog.Warn("NATS client", "error", err) }))
	options = append(options, nats.ClosedHandler(func(*nats.Conn) { b.grants.revoke(token) }))
	conn, err := nats.Connect("", options...)
	if err != nil {
		b.grants.revoke(token)
		return nil, fmt.Errorf("connecting to the embedded NATS server: %w", err)
	}
	return conn, nil
}
