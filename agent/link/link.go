// Package link is an agent's only way to the cluster. It keeps the node's own view up to date, submits the node's
// writes, and accepts the connections over which a server asks for logs and exec. Package nodelink has the protocol.
package link

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

// patience bounds every request, since a reply that is lost is never sent again.
const patience = nodelink.SyncPatience + 15*time.Second

// Link is one node's tie to the cluster. While it is cut off, its view stands and its requests fail at once.
type Link struct {
	conn      atomic.Pointer[nats.Conn] // the latest, which may have closed
	following atomic.Pointer[nats.Conn] // the one over which the view has caught up, if it has
	node      string
	listener  *listener
	mirror    mirror // only follow uses it

	mu       sync.Mutex
	view     *view.View
	advanced chan struct{} // closed at the next view

	observing sync.Mutex // held while a view is published and its observers run
	observers []func(*view.View, []view.Change)
}

// Connect returns once the node's view has caught up; acting on less would start pods that were deleted long ago.
// The link lasts until ctx ends.
func Connect(ctx context.Context, dial Dial, node string) (*Link, error) {
	l := &Link{node: node, listener: newListener(ctx, node), mirror: mirror{}, view: view.Empty(), advanced: make(chan struct{})}
	go l.stayConnected(ctx, dial)
	return l, l.await(ctx, 1)
}

// Node is the node's name.
func (l *Link) Node() string { return l.node }

// View holds the node's Pods, what they use, all Services and EndpointSlices, and the rest that the gateway feeds it.
// A pod's sources arrive with it, so one that is absent here does not exist. There are no tombstones.
func (l *Link) View() *view.View {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.view
}

// Observe calls observer at once, with every object as if just created, and then at each new view. It must not block.
// Changes may be coalesced, so the two sides of one may be different objects of the same name.
func (l *Link) Observe(observer func(v *view.View, changes []view.Change)) {
	l.observing.Lock()
	defer l.observing.Unlock()
	l.observers = append(l.observers, observer)
	v := l.View()
	observer(v, v.AsChanges())
}

// Commit makes changes atomically, and returns the last event, or 0 if nothing changed, once View holds it.
// It fails with loop.ErrStale if an object has changed since the view that it came from.
func (l *Link) Commit(ctx context.Context, changes ...loop.Change) (event.Seq, error) {
	request := make([]nodelink.Change, len(changes))
	for i, c := range changes {
		object, err := event.Marshal(c.Object)
		if err != nil {
			return 0, err
		}
		request[i] = nodelink.Change{
			Verb: string(c.Verb), Resource: c.Kind.Resource(), Object: object, Options: c.Options,
			Type: c.Type, Cause: c.Cause, Reason: c.Reason, Notices: c.Notices,
		}
	}
	last, err := call[event.Seq](ctx, l, nodelink.Commit, request)
	if err != nil {
		return 0, err
	}
	return last, l.await(ctx, last)
}

// Token gets a service-account token that is bound to one of the node's pods.
func (l *Link) Token(ctx context.Context, pod *corev1.Pod, spec authenticationv1.TokenRequestSpec) (authenticationv1.TokenRequestStatus, error) {
	request := nodelink.TokenRequest{Pod: core.Pods.SubjectOf(pod), UID: pod.UID, Spec: spec}
	return call[authenticationv1.TokenRequestStatus](ctx, l, nodelink.Token, request)
}

// Routed tells the server that this node's rules reflect the view at seq.
func (l *Link) Routed(seq event.Seq) {
	if err := l.conn.Load().Publish(nodelink.RequestSubject(l.node, nodelink.Routed), []byte(`"`+seq.String()+`"`)); err != nil {
		slog.Debug("cannot report routing", "error", err) // those who wait for it have a deadline
	}
}

// AwaitRouted returns once every live node's rules reflect seq.
func (l *Link) AwaitRouted(ctx context.Context, seq event.Seq) error {
	_, err := call[struct{}](ctx, l, nodelink.AwaitRouted, seq)
	return err
}

func (l *Link) await(ctx context.Context, seq event.Seq) error {
	for {
		l.mu.Lock()
		reached, advanced := l.view.Seq() >= seq, l.advanced
		l.mu.Unlock()
		if reached {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func call[Result any](ctx context.Context, l *Link, method nodelink.Method, request any) (Result, error) {
	var reply nodelink.Reply[Result]
	encoded, err := event.Marshal(request)
	if err != nil {
		return reply.Result, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	msg, err := l.conn.Load().RequestWithContext(ctx, nodelink.RequestSubject(l.node, method), encoded)
	if err == nil {
		err = event.Unmarshal(msg.Data, &reply)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("asking the server to %s: %w", method, err)
	case reply.Stale:
		err = loop.ErrStale
	case reply.Error != "":
		err = errors.New(reply.Error)
	}
	return reply.Result, err
}
