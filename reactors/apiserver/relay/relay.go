// Package relay lets any server take any request, and answer it linearizably.
//
// A request first passes the read barrier, which also says who leads. If it only reads, this server answers it from
// its own projection. Anything else goes to the leader, with its client's certificate and address, so that there is
// one place that authorizes, admits and records a write. While there is no leader, requests wait.
package relay

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/events/latch"
	"wake/events/lead"
	"wake/reactors/apiserver/caller"
)

const (
	// pause is between two tries to reach the leader.
	pause = 25 * time.Millisecond
	// adriftPatience is all that a request waits on a server that has long been without a leader.
	adriftPatience = time.Second
	// drainPatience is how long a server that is stopping lets writes finish, and then how long it lets the rest wind up.
	drainPatience = 500 * time.Millisecond
	// maxWaiting bounds the requests that an election holds up, which have yet to meet the API's own limits.
	maxWaiting = 4096
)

// Config is how a Front reaches the other servers.
type Config struct {
	// Server is this one's name.
	Server string
	// Others gives the URLs of the other servers' APIs.
	Others func() []string
	// TLS shows them that this is a server, and VerifyPeer checks the like.
	TLS        *tls.Config
	VerifyPeer func([]*x509.Certificate) error
}

// Office knows who leads.
type Office interface {
	Barrier(context.Context) (lead.Leader, error)
	Adrift() bool
}

// API is this server's own.
type API interface {
	http.Handler
	// NeedsLeader reports whether a request is more than a read of the log or the projections.
	NeedsLeader(*http.Request) bool
}

// Front takes a server's requests for as long as its process runs. Whenever Serve is not running, as while the
// projections are being built, it passes them all to the other servers.
type Front struct {
	config    Config
	transport *http.Transport
	backend   latch.Latch[*backend]

	waiting    atomic.Int64
	maxWaiting int64
}

// New makes a front.
func New(config Config) *Front {
	return &Front{config: config, transport: newTransport(config.TLS), maxWaiting: maxWaiting}
}

// Close ends its idle connections to other servers.
func (f *Front) Close() { f.transport.CloseIdleConnections() }

// backend is an API for the time of one call to Serve.
type backend struct {
	api    API
	office Office
	// life ends every request. grace ends later, and breaks the connections of those that are stuck on a client.
	life, grace context.Context
	// Every request holds handling for reading, and a write holds writing too. Serve takes them for good as it ends.
	handling, writing sync.RWMutex
}

// Serve answers requests from an API until ctx ends. It returns once none is being handled.
func (f *Front) Serve(ctx context.Context, api API, office Office) {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	grace, sever := context.WithCancel(context.WithoutCancel(ctx))
	b := &backend{api: api, office: office, life: life, grace: grace}
	f.backend.Hold(ctx, b)
	<-ctx.Done()
	defer time.AfterFunc(drainPatience, end).Stop()
	context.AfterFunc(life, func() { time.AfterFunc(drainPatience, sever) })
	b.writing.Lock()
	end()
	b.handling.Lock()
}

func (f *Front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/livez" {
		_, _ = io.WriteString(w, "ok") // a client that has left needs no answer
		return
	}
	if f.waiting.Add(1) > f.maxWaiting {
		f.waiting.Add(-1)
		caller.Refuse(w, apierrors.NewTooManyRequests("too many requests are waiting for the cluster's leader; try again later", 1))
		return
	}
	waited := sync.OnceFunc(func() { f.waiting.Add(-1) })
	defer waited()
	r, relayed, err := f.receive(r)
	if err != nil {
		caller.Refuse(w, apierrors.NewUnauthorized(err.Error()))
		return
	}
	req := &request{Front: f, w: w, r: r, relayed: relayed, waited: waited, deadline: time.Now().Add(patienceOf(r))}
	for !req.try() {
		if relayed {
			misdirected(w)
			return
		}
		if !req.rest() {
			caller.Refuse(w, apierrors.NewServiceUnavailable(f.excuse()))
			return
		}
	}
}

// patienceOf leaves a client that has named a timeout the time to hear why it was refused.
func patienceOf(r *http.Request) time.Duration {
	if timeout, err := time.ParseDuration(r.URL.Query().Get("timeout")); err == nil && timeout > 0 {
		return min(timeout-timeout/10, lead.Patience)
	}
	return lead.Patience
}

func (f *Front) excuse() string {
	if _, serving := f.backend.Peek(); !serving && len(f.config.Others()) == 0 {
		return fmt.Sprintf("the server %s is still starting, or is stopping; nothing was done", f.config.Server)
	}
	return fmt.Sprintf("the server %s can reach no leader, which takes more than half of the cluster's servers; nothing was done", f.config.Server)
}

// request is one that has not been answered yet.
type request struct {
	*Front
	w http.ResponseWriter
	r *http.Request
	// relayed is whether another server sent it, which will try elsewhere if this one does not lead.
	relayed  bool
	deadline time.Time
	// waited gives up its place among those that wait.
	waited func()
}

// try answers the request, or reports that nothing was done about it.
func (q *request) try() (answered bool) {
	b, ok := q.backend.Peek()
	if ok {
		return q.tryWith(b)
	}
	if q.relayed || isLocal(q.r) {
		return false
	}
	for _, other := range q.config.Others() {
		if q.offer(other) {
			return true
		}
	}
	return false
}

// offer forwards to a server that may or may not lead, and that has until the deadline to give a sign of life.
func (q *request) offer(api string) (answered bool) {
	ctx, cancel := context.WithCancel(q.r.Context())
	defer cancel()
	silence := time.AfterFunc(time.Until(q.deadline), cancel)
	defer silence.Stop()
	answering := func() {
		silence.Stop()
		q.waited()
	}
	return q.forward(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: answering}), api)
}

// isLocal reports whether a request is about this server, and so is answered without a leader too.
func isLocal(r *http.Request) bool { return r.URL.Path == "/metrics" }

func (q *request) tryWith(b *backend) (answered bool) {
	if !b.handling.TryRLock() {
		return false
	}
	defer b.handling.RUnlock()
	ctx, end := context.WithCancel(q.r.Context())
	defer end()
	defer context.AfterFunc(b.life, end)()
	defer severAfter(b.grace, q.w)()
	if isLocal(q.r) {
		b.api.ServeHTTP(q.w, q.r.WithContext(ctx))
		return true
	}

	leader, err := q.barrier(ctx, b.office)
	if err != nil || (q.relayed && !leader.Here) {
		return false
	}
	q.waited()
	if !isRead(q.r) {
		if !b.writing.TryRLock() {
			return false
		}
		defer b.writing.RUnlock()
	}
	// A watch on a server that is cut off ends, so that its client moves to another.
	needsLeader, limit := b.api.NeedsLeader(q.r), leader.Contact
	if needsLeader {
		limit = leader.Reign
	}
	defer context.AfterFunc(limit, end)()
	if needsLeader && !leader.Here {
		return q.forward(ctx, leader.API)
	}
	b.api.ServeHTTP(q.w, q.r.WithContext(ctx))
	return true
}

// severAfter interrupts a handler that is reading or writing when ctx ends, which a context alone cannot.
// The handler must call stop before it returns.
func severAfter(ctx context.Context, w http.ResponseWriter) (stop func()) {
	severed := make(chan struct{})
	forestall := context.AfterFunc(ctx, func() {
		defer close(severed)
		control := http.NewResponseController(w)
		_ = errors.Join(control.SetReadDeadline(time.Now()), control.SetWriteDeadline(time.Now())) // they fail if it is closed already
	})
	return func() {
		if !forestall() {
			<-severed
		}
	}
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func (q *request) barrier(ctx context.Context, office Office) (lead.Leader, error) {
	if soon := time.Now().Add(adriftPatience); office.Adrift() && soon.Before(q.deadline) {
		q.deadline = soon
	}
	ctx, cancel := context.WithDeadline(ctx, q.deadline)
	defer cancel()
	return office.Barrier(ctx)
}

// rest reports whether to try again.
func (q *request) rest() bool {
	ctx, cancel := context.WithTimeout(q.r.Context(), pause)
	defer cancel()
	if _, serving := q.backend.Peek(); serving {
		<-ctx.Done()
	} else {
		_, _ = q.backend.Await(ctx) // the next try shows how it ended
	}
	return !errors.Is(ctx.Err(), context.Canceled) && time.Now().Before(q.deadline)
}
