package events

import (
	"crypto/x509"
	"log/slog"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"wake/schemas/event"
)

// confinement lets an agent publish and subscribe only under its node's subjects.
func confinement(node string) *server.Permissions {
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{event.NodeUp(node) + ".>"}},
		Subscribe: &server.SubjectPermission{Allow: []string{event.NodeDown(node) + ".>"}},
	}
}

// ConnectNode opens the connection of this machine's agent.
func (b *Broker) ConnectNode(node string) (*nats.Conn, error) {
	return b.connect(nodesAccount, confinement(node), nats.CustomInboxPrefix(event.NodeInbox(node)), nats.NoReconnect())
}

// remoteNodes are the agents of other machines, which are known by their certificates.
type remoteNodes struct {
	mu       sync.Mutex
	identify func(*x509.Certificate) (node string, err error)
	// clients has each node's latest connection, which is its only one.
	clients map[string]uint64
}

// AdmitNodes lets in, through the port, whoever has the key of a certificate that identify accepts.
// The broker itself checks nothing else of the certificate.
func (b *Broker) AdmitNodes(identify func(*x509.Certificate) (node string, err error)) {
	b.nodes.mu.Lock()
	defer b.nodes.mu.Unlock()
	b.nodes.identify, b.nodes.clients = identify, map[string]uint64{}
}

// ExpelNode closes a node's connection. If it is no longer being identified, it has none after this.
func (b *Broker) ExpelNode(node string) {
	b.nodes.mu.Lock()
	defer b.nodes.mu.Unlock()
	b.expel(node)
}

// ExpelNodes closes the connections of all other machines, which then ask anew where the servers are.
func (b *Broker) ExpelNodes() {
	b.nodes.mu.Lock()
	defer b.nodes.mu.Unlock()
	for node := range b.nodes.clients {
		b.expel(node)
	}
}

func (b *Broker) expel(node string) {
	if id, ok := b.nodes.clients[node]; ok {
		_ = b.server.DisconnectClientByID(id) // it fails for one that has left
		delete(b.nodes.clients, node)
	}
}

func (b *Broker) admitNode(client server.ClientAuthentication) bool {
	state := client.GetTLSConnectionState()
	account, err := b.server.LookupAccount(nodesAccount)
	b.nodes.mu.Lock()
	defer b.nodes.mu.Unlock()
	if err != nil || b.nodes.identify == nil || state == nil || len(state.PeerCertificates) == 0 {
		return false
	}
	node, err := b.nodes.identify(state.PeerCertificates[0])
	if err != nil {
		slog.Debug("refused a node's link", "from", client.RemoteAddress(), "error", err)
		return false
	}
	// The server may take minutes to notice that an earlier connection was cut.
	if b.nodes.clients[node] != client.GetID() {
		b.expel(node)
	}
	b.nodes.clients[node] = client.GetID()
	client.RegisterUser(&server.User{Account: account, Permissions: confinement(node)})
	return true
}

// doorman lets in the bearers of tokens, and nodes.
type doorman struct{ *Broker }

// Check implements server.Authentication.
func (d doorman) Check(client server.ClientAuthentication) bool {
	return d.grants.admit(client) || d.admitNode(client)
}
