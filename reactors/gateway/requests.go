package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"wake/reactors/loop"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

// The most requests of one method, from all nodes, that are answered at a time. The rest wait undecoded.
const (
	// maxWorking is enough to fill the log's batches. More would only hold memory.
	maxWorking = 512
	// maxWaiting is for those that wait for news, of which every node has some.
	maxWaiting = 16384
	// queueBytes bounds those that wait for their turn. An agent whose request is dropped asks again.
	queueBytes = 128 << 20
)

// A lane answers one method. It has a queue of its own, so that a flood of writes keeps no node from its news.
type lane struct {
	method nodelink.Method
	places int
	handle handler
}

type handler func(ctx context.Context, node string, request []byte) (any, error)

func typed[Request, Result any](handle func(context.Context, string, Request) (Result, error)) handler {
	return func(ctx context.Context, node string, encoded []byte) (any, error) {
		var request Request
		if err := event.Unmarshal(encoded, &request); err != nil {
			return nil, fmt.Errorf("reading the request: %w", err)
		}
		return handle(ctx, node, request)
	}
}

// open starts a lane, whose goroutines are among the answering until ctx ends.
func (g *Gateway) open(ctx context.Context, l lane, answering *sync.WaitGroup) error {
	next, places := make(chan *nats.Msg), make(chan struct{}, l.places)
	answering.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case request := <-next:
				places <- struct{}{}
				answering.Go(func() { l.answer(ctx, request, sync.OnceFunc(func() { <-places })) })
			}
		}
	})
	return g.subscribe(nodelink.RequestsFor(l.method), func(request *nats.Msg) {
		select {
		case next <- request:
		case <-ctx.Done():
		}
	})
}

// answer leaves its place early if it has to wait for a webhook, so as not to keep out the writes that do not.
func (l lane) answer(ctx context.Context, request *nats.Msg, leave func()) {
	defer leave()
	l.handle.answer(loop.WithWaiter(ctx, func(ctx context.Context, call func(context.Context) error) error {
		leave()
		return call(ctx)
	}), request)
}

// overhear takes every request as a sign of life as soon as it arrives, however long the queue of its lane is.
func (g *Gateway) overhear(ctx context.Context, lanes []lane) error {
	return g.subscribe(nodelink.AllRequests, func(request *nats.Msg) {
		node, method, err := nodelink.ParseRequestSubject(request.Subject)
		if err != nil {
			return
		}
		g.pulses.hear(node)
		if method != nodelink.Heartbeat && !slices.ContainsFunc(lanes, func(l lane) bool { return l.method == method }) {
			handler(func(context.Context, string, []byte) (any, error) {
				return nil, fmt.Errorf("this server has no method %q", method)
			}).answer(ctx, request)
		}
	})
}

// subscribe lasts as long as the connection.
func (g *Gateway) subscribe(subject string, take nats.MsgHandler) error {
	requests, err := g.conn.Subscribe(subject, take)
	if err == nil {
		err = requests.SetPendingLimits(nats.DefaultSubPendingMsgsLimit, queueBytes)
	}
	if err != nil {
		return fmt.Errorf("listening for agents: %w", err)
	}
	return nil
}

func (h handler) answer(ctx context.Context, request *nats.Msg) {
	if err := h.respond(ctx, request); err != nil && ctx.Err() == nil {
		slog.Warn("cannot answer an agent", "subject", request.Subject, "error", err)
	}
}

func (h handler) respond(ctx context.Context, request *nats.Msg) error {
	node, _, err := nodelink.ParseRequestSubject(request.Subject)
	if err != nil {
		return err
	}
	// NATS does not check a reply subject, so a node could otherwise have the server speak to another for it.
	if request.Reply != "" && !strings.HasPrefix(request.Reply, nodelink.Down(node)+".") {
		return fmt.Errorf("the reply subject %q is not the node's own", request.Reply)
	}
	var reply nodelink.Reply[any]
	if reply.Result, err = h(ctx, node, request.Data); err != nil {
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
