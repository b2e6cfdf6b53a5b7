// Package gateway is the server's end of the agents' links, and the boundary of what a node may read and write.
package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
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
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/nodelink"
)

const (
	maxRequests = 8192 // in flight, from all nodes, besides those that wait for a webhook
	dialTimeout = 5 * time.Second
)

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
	defer g.end()
	requests, err := g.conn.SubscribeSync(nodelink.AllRequests)
	if err != nil {
		return fmt.Errorf("listening for agents: %w", err)
	}
	go g.pulses.listen(g.life)
	w := writer{store: g.store, features: g.features, committer: committer, tokens: tokens}
	handlers := map[nodelink.Method]handler{
		nodelink.Sync:        typed(g.sync),
		nodelink.Commit:      typed(w.commit),
		nodelink.Token:       typed(w.token),
		nodelink.Heartbeat:   func(context.Context, string, []byte) (any, error) { return nil, nil },
		nodelink.Routed:      typed(g.feeds.routed),
		nodelink.AwaitRouted: typed(g.feeds.awaitRouted),
	}
	var answering sync.WaitGroup
	defer answering.Wait()
	places := make(chan struct{}, maxRequests)
	for {
		request, err := requests.NextMsgWithContext(ctx)
		if errors.Is(err, nats.ErrSlowConsumer) {
			continue // the agents whose requests were dropped ask again
		} else if err != nil {
			return err
		}
		places <- struct{}{}
		answering.Go(func() {
			leave := sync.OnceFunc(func() { <-places })
			defer leave()
			// Writes that wait for a webhook must not keep out the heartbeats behind them.
			ctx := loop.WithWaiter(ctx, func(ctx context.Context, call func(context.Context) error) error {
				leave()
				return call(ctx)
			})
			if err := g.answer(ctx, handlers, request); err != nil && ctx.Err() == nil {
				slog.Warn("cannot answer an agent", "subject", request.Subject, "error", err)
			}
		})
	}
}

type handler func(ctx context.Context, node string, request []byte) (any, error)

func typed[Request, Result any](handle func(context.Context, string, Request) (Result, error)) handler {
	return func(ctx context.Context, node string, encoded []byte) (any, error) {
		var request Request
		if err := json.Unmarshal(encoded, &request); err != nil {
			return nil, fmt.Errorf("reading the request: %w", err)
		}
		return handle(ctx, node, request)
	}
}

func (g *Gateway) answer(ctx context.Context, handlers map[nodelink.Method]handler, request *nats.Msg) error {
	node, method, err := nodelink.ParseRequestSubject(request.Subject)
	if err != nil {
		return err
	}
	g.pulses.hear(node) // any request is a sign of life
	// NATS does not check a reply subject, so a node could otherwise have the server speak to another for it.
	if request.Reply != "" && !strings.HasPrefix(request.Reply, nodelink.Down(node)+".") {
		return fmt.Errorf("the reply subject %q is not the node's own", request.Reply)
	}
	var reply nodelink.Reply[any]
	if handle, ok := handlers[method]; !ok {
		reply.Error = fmt.Sprintf("this server has no method %q", method)
	} else if reply.Result, err = handle(ctx, node, request.Data); err != nil {
		reply = nodelink.Reply[any]{Error: err.Error(), Stale: errors.Is(err, loop.ErrStale)}
	}
	if request.Reply == "" {
		return err
	}
	encoded, err := event.Marshal(reply)
	if err != nil {
		return err
	}
	return request.Respond(encoded)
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
