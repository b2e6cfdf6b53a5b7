package apiserver

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/request"

	"wake/reactors/apiserver/resources"
	"wake/reactors/apiserver/seats"
	"wake/reactors/apiserver/stack"
	"wake/reactors/loop"
	"wake/schemas/coordination"
	"wake/schemas/report"
)

const (
	// linePatience is how long a request waits for its turn, and retryAfterSeconds how long its client should then.
	linePatience      = 10 * time.Second
	retryAfterSeconds = 1
	// A body takes a further seat for each bytesPerSeat, and a list of more than largestPage objects takes wholeList.
	bytesPerSeat = 64 << 10
	largestPage  = 1000
	wholeList    = 4
)

// Shed counts the requests that this process had no room for.
var Shed = prometheus.NewCounterVec(prometheus.CounterOpts{
	Name: "wake_api_shed_requests_total", Help: "Requests that were answered with 429 because their class had no room.",
}, []string{"class"})

// class is requests that compete with each other, and with no others. Reactors and agents make none.
type class struct {
	name string
	pool *seats.Pool
}

// load is the requests that are under way. docs/limits.md gives its figures.
type load struct{ writes, reads, lists, queries, streams, calls class }

func newLoad() *load {
	return &load{
		writes:  class{"writes", seats.NewPool(256, 512)},
		reads:   class{"reads", seats.NewPool(128, 512)},
		lists:   class{"lists", seats.NewPool(64, 512)},
		queries: class{"queries", seats.NewPool(16, 128)},
		// These last long, so there is no line: a place in it would seldom come to anything.
		streams: class{"streams", seats.NewPool(16384, 0)},
		calls:   class{"webhook calls", seats.NewPool(1024, 0)},
	}
}

var (
	// unlimited are the paths by which an overloaded server is told from a dead one.
	unlimited = []string{"/livez", "/readyz", "/healthz", "/metrics"}
	// streamsOfHistory may last as long as their client likes.
	streamsOfHistory = []string{report.EventsRoute, report.ExportRoute, report.ReplayEventsRoute}
)

// classify gives nil for a request that is not limited here. Wake's own routes that write have limits of their own.
func (l *load) classify(r *http.Request, info *request.RequestInfo) (c *class, weight int) {
	switch path := r.URL.Path; {
	case slices.Contains(streamsOfHistory, path):
		return &l.streams, 1
	case slices.Contains(readsOfHistory, path), path == report.WhyRoute:
		return &l.queries, 1
	case isOwn(r), slices.Contains(unlimited, path):
		return nil, 0
	case isLongRunning(r, info):
		return &l.streams, 1
	case info.Verb == resources.List && (info.Name != "" || isPaged(r)):
		return &l.lists, 1
	case info.Verb == resources.List, info.Verb == resources.DeleteCollection:
		return &l.lists, wholeList
	case r.Method == http.MethodGet, r.Method == http.MethodHead:
		return &l.reads, 1
	case r.ContentLength < 0:
		return &l.writes, 1 + maxBodyBytes/bytesPerSeat
	}
	return &l.writes, 1 + int(r.ContentLength/bytesPerSeat)
}

func isPaged(r *http.Request) bool {
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit")) // the handler refuses one that is malformed
	return limit > 0 && limit <= largestPage
}

func (c *class) take(ctx context.Context, user string, weight int) (leave func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, linePatience)
	defer cancel()
	if leave, err = c.pool.Take(ctx, user, weight); err != nil {
		Shed.WithLabelValues(c.name).Inc()
		return nil, apierrors.NewTooManyRequests(fmt.Sprintf("the server has too many %s under way; try again later", c.name), retryAfterSeconds)
	}
	return leave, nil
}

// withLoad has a request wait for its turn, or refuses it, before its body is read.
func (s *Server) withLoad(next http.Handler) http.Handler {
	l := newLoad()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := r.Context()
		info, _ := request.RequestInfoFrom(ctx)
		c, weight := l.classify(r, info)
		if c == nil {
			next.ServeHTTP(w, r)
			return
		}
		who, _ := request.UserFrom(ctx)
		user := who.GetName()
		if info.Resource == coordination.Leases.Plural { // a controller must not lose its lease to its own backlog
			user += "\x00" + info.Resource
		}
		leave, err := c.take(ctx, user, weight)
		if err != nil {
			s.api.fail(w, r, err)
			return
		}
		if c == &l.writes {
			stack.Reserve()
		}
		held := &seat{calls: &l.calls, user: user, weight: weight, leave: leave}
		defer held.vacate()
		next.ServeHTTP(w, r.WithContext(loop.WithWaiter(ctx, held.call)))
	})
}

// seat is what a request holds. At its first call to a webhook it moves to the class of such calls for good. So a slow
// webhook holds up no other write, and one that calls the API does not wait for the requests that wait for it.
type seat struct {
	calls  *class
	user   string
	weight int

	mu sync.Mutex // a handler's work may outlast the handler
	// settled means that it has moved, or has been vacated.
	settled bool
	leave   func()
}

func (s *seat) call(ctx context.Context, call func(context.Context) error) error {
	if err := s.move(ctx); err != nil {
		return err
	}
	return call(ctx)
}

func (s *seat) move(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.settled {
		return nil
	}
	leave, err := s.calls.take(ctx, s.user, s.weight)
	if err == nil {
		s.leave()
		s.settled, s.leave = true, leave
	}
	return err
}

func (s *seat) vacate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settled = true
	s.leave()
}
