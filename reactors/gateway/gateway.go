// Package gateway is the server's end of the agents' links, and the boundary of what a node may read and write.
package gateway

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"wake/events/tunnel"
	"wake/reactors/apiserver/store"
	"wake/reactors/loop"
	"wake/schemas/feature"
	"wake/schemas/nodelink"
)

const dialTimeout = 5 * time.Second

// Tokens issues service-account tokens that are bound to a pod.
type Tokens interface {
	PodToken(context.Context, *corev1.Pod, authenticationv1.TokenRequestSpec) (authenticationv1.TokenRequestStatus, error)
}

// Gateway serves every node's agent.
type Gateway struct {
	conn     *nats.Conn
	store    *store.Store
	features feature.Set
	feeds    *feeds
	pulses   *pulses

	// life ends with Serve, and every tunnel with it.
	life context.Context
	end  context.CancelFunc
}

// New makes a gateway on a connection in the nodes' account. A node is lost once it is silent for grace, unless that is 0.
// Nodes are fed nothing of the features that are off.
func New(conn *nats.Conn, s *store.Store, grace time.Duration, features feature.Set) *Gateway {
	g := &Gateway{conn: conn, store: s, features: features, pulses: &pulses{grace: grace, heard: map[string]time.Duration{}}}
	g.feeds = newFeeds(g.pulses.beating, fed(features))
	g.life, g.end = context.WithCancel(context.Background())
	s.Projection().During(g.life).Observe(g.pulses.observe)
	s.Projection().During(g.life).Observe(g.feeds.observe)
	return g
}

// Serve answers the agents until ctx ends.
func (g *Gateway) Serve(ctx context.Context, committer loop.Committer, tokens Tokens) error {
	var answering sync.WaitGroup
	defer answering.Wait()
	defer g.end()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go g.pulses.listen(g.life)
	w := writer{store: g.store, features: g.features, committer: committer, tokens: tokens}
	// Open comes last, since an agent begins with it. One that is early is told so at once.
	for _, l := range []struct {
		method nodelink.Method
		take   nats.MsgHandler
	}{
		{nodelink.Heartbeat, func(*nats.Msg) {}},
		{nodelink.Commit, typed(w.commit).inTurn(ctx, maxWorking, &answering)},
		{nodelink.Token, typed(w.token).inTurn(ctx, maxWorking, &answering)},
		{nodelink.Routed, typed(g.feeds.routed).inTurn(ctx, maxWorking, &answering)},
		{nodelink.AwaitRouted, typed(g.feeds.awaitRouted).inTurn(ctx, maxWaiting, &answering)},
		{nodelink.Sync, typed(g.sync).inTurn(ctx, maxWaiting, &answering)},
		{nodelink.Open, typed(g.open).latestOnly(ctx, maxOpening, &answering)},
	} {
		if err := g.subscribe(l.method, l.take); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return ctx.Err()
}

// Dial opens a connection to the HTTP server of a node's agent.
func (g *Gateway) Dial(ctx context.Context, node string) (net.Conn, error) {
	if !g.feeds.live(node) {
		return nil, fmt.Errorf("node %s has no agent connected", node)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	id := strings.ToLower(rand.Text())
	up, down := nodelink.TunnelSubjects(node, id)
	conn, err := tunnel.Dial(ctx, g.life, tunnel.Ends{Conn: g.conn, In: up, Out: down}, func() error {
		return g.conn.Publish(nodelink.DialSubject(node), []byte(id))
	})
	if err != nil {
		return nil, fmt.Errorf("the agent of node %s does not answer: %w", node, err)
	}
	return conn, nil
}
