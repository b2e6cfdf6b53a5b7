package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"k8s.io/client-go/util/workqueue"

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
	// maxOpening is few, so that a crowd of nodes that list cannot starve those that follow already.
	maxOpening = 4
	// queueBytes bounds those that wait for their turn. An agent whose request is dropped asks again.
	queueBytes = 128 << 20
)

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

// subscribe gives a method a queue of its own, so that a flood of writes holds up neither news nor heartbeats.
// It lasts as long as the connection. Any request is a sign of life.
func (g *Gateway) subscribe(method nodelink.Method, take nats.MsgHandler) error {
	requests, err := g.conn.Subscribe(nodelink.RequestsFor(method), func(request *nats.Msg) {
		if node, _, err := nodelink.ParseRequestSubject(request.Subject); err == nil {
			g.pulses.hear(node)
			take(request)
		}
	})
	if err == nil {
		err = requests.SetPendingLimits(nats.DefaultSubPendingMsgsLimit, queueBytes)
	}
	if err != nil {
		return fmt.Errorf("listening for agents: %w", err)
	}
	return nil
}

// inTurn answers every request, so many at a time, until ctx ends. One that has to wait for a webhook leaves its place
// early, so as not to keep out the writes that do not.
func (h handler) inTurn(ctx context.Context, atOnce int, answering *sync.WaitGroup) nats.MsgHandler {
	next, places := make(chan *nats.Msg), make(chan struct{}, atOnce)
	answer := func(request *nats.Msg) {
		leave := sync.OnceFunc(func() { <-places })
		defer leave()
		h.answer(loop.WithWaiter(ctx, func(ctx context.Context, call func(context.Context) error) error {
			leave()
			return call(ctx)
		}), request)
	}
	answering.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case request := <-next:
				places <- struct{}{}
				answering.Go(func() { answer(request) })
			}
		}
	})
	return func(request *nats.Msg) {
		select {
		case next <- request:
		case <-ctx.Done():
		}
	}
}

// latestOnly lets a node's request take the place of its last, if that still waits. So a node that has given up and
// asked again keeps its place, and however long the line is, no work goes into answers that nobody waits for.
func (h handler) latestOnly(ctx context.Context, atOnce int, answering *sync.WaitGroup) nats.MsgHandler {
	var latest sync.Map // by subject, which names the node
	line := workqueue.NewTyped[string]()
	context.AfterFunc(ctx, line.ShutDown)
	for range atOnce {
		answering.Go(func() {
			for subject, _ := line.Get(); ctx.Err() == nil; subject, _ = line.Get() {
				if request, waiting := latest.LoadAndDelete(subject); waiting {
					h.answer(ctx, request.(*nats.Msg))
				}
				line.Done(subject)
			}
		})
	}
	return func(request *nats.Msg) {
		latest.Store(request.Subject, request)
		line.Add(request.Subject)
	}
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
