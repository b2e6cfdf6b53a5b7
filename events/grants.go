package events

import (
	"crypto/sha256"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
)

// grants decides who may connect to the broker. It holds each token's hash, so a lookup's time tells nothing of a token.
type grants struct {
	mu     sync.Mutex
	tokens map[[sha256.Size]byte]grant
}

// grant is what a token's bearer may do.
type grant struct {
	account     *server.Account
	permissions *server.Permissions
	// crowd, unless it is 0, is how many connections the account may have before this token is refused.
	crowd int
}

func (g *grants) add(token string, granted grant) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.tokens == nil {
		g.tokens = map[[sha256.Size]byte]grant{}
	}
	g.tokens[sha256.Sum256([]byte(token))] = granted
}

// revoke refuses a token from now on. By its return, whoever was let in is among their account's connections.
func (g *grants) revoke(token string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.tokens, sha256.Sum256([]byte(token)))
}

// admit lets in the bearer of a token.
func (g *grants) admit(client server.ClientAuthentication) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	granted, ok := g.tokens[sha256.Sum256([]byte(client.GetOpts().Token))]
	if !ok || (granted.crowd > 0 && granted.account.NumLocalConnections() >= granted.crowd) {
		return false
	}
	client.RegisterUser(&server.User{Account: granted.account, Permissions: granted.permissions})
	return true
}
