package proxy

import (
	"context"
	"math/bits"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// request is a client's, with what is read from it more than once.
type request struct {
	*http.Request
	origin
	// host is in lower case, without a port or a final dot.
	host  string
	path  path
	query url.Values // nil until it is needed
}

// action is what a rule does with its requests.
type action struct {
	// broken is a rule that asks for something that the proxy cannot do.
	broken bool
	// ingress and secureOnly are about the rule's object.
	ingress, secureOnly bool
	timeout             time.Duration // 0 for none
	filters             filters
	backends            []backend
	// total is the sum of the back ends' weights.
	total uint64
	turns atomic.Uint64
}

type backend struct {
	// upTo is the sum of the weights up to and with this one's.
	upTo uint64
	pool *pool
	// filters are the rule's, and then its own.
	filters filters
}

// choose gives nil if no back end has weight. Stepping by the golden ratio keeps even a few requests close to the weights.
func (a *action) choose() *backend {
	const golden = 0x9e3779b97f4a7c15
	point, _ := bits.Mul64(a.turns.Add(1)*golden, a.total)
	for i := range a.backends {
		if point < a.backends[i].upTo {
			return &a.backends[i]
		}
	}
	return nil
}

// timeoutOf gives the shorter of the two. With no retry after a timeout, they come to the same.
func timeoutOf(timeouts gatewayv1.HTTPRouteTimeouts) (shortest time.Duration) {
	for _, text := range []*gatewayv1.Duration{timeouts.Request, timeouts.BackendRequest} {
		if text == nil {
			continue
		}
		if d, err := time.ParseDuration(string(*text)); err == nil && d > 0 && (shortest == 0 || d < shortest) {
			shortest = d
		}
	}
	return shortest
}

func (p *proxy) handle(s *site, w http.ResponseWriter, in *http.Request) {
	client := pace(w, in, p.patience)
	defer client.finish()
	r := &request{Request: in, origin: p.Trusted.originOf(in, s.port), host: hostOf(in.Host)}
	var ok bool
	if r.path, ok = normalise(escapedPath(in)); !ok {
		refuse(client, http.StatusBadRequest)
	} else if m, refusal := s.route(r); m == nil {
		refuse(client, refusal)
	} else {
		p.act(client, r, m)
	}
}

// escapedPath is URL.EscapedPath, which would forget an encoded slash if the path also had a character that needs encoding.
func escapedPath(r *http.Request) string {
	if r.URL.RawPath == "" {
		if r.URL.Path == "" && r.Method != http.MethodConnect {
			return "/"
		}
		return r.URL.EscapedPath()
	}
	segments := strings.Split(r.URL.RawPath, "/")
	for i, segment := range segments {
		var u url.URL
		if setPath(&u, segment); u.EscapedPath() != segment {
			segments[i] = url.PathEscape(u.Path)
		}
	}
	return strings.Join(segments, "/")
}

func hostOf(authority string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: authority}).Hostname(), "."))
}

func (p *proxy) act(w *pacedClient, r *request, m *match) {
	a := m.action
	applied, chosen := a.filters, a.choose()
	if chosen != nil {
		applied = chosen.filters
	}
	switch redirect := applied.redirect(); {
	case a.broken:
		refuse(w, http.StatusInternalServerError)
	case a.secureOnly && r.scheme != schemeHTTPS:
		applied.sendAway(w, r, m, &gatewayv1.HTTPRequestRedirectFilter{Scheme: new(schemeHTTPS), StatusCode: new(http.StatusPermanentRedirect)})
	case redirect != nil:
		applied.sendAway(w, r, m, redirect)
	case chosen == nil:
		refuse(w, http.StatusInternalServerError)
	case !p.requests.enter(r.peer):
		refuse(w, http.StatusServiceUnavailable)
	default:
		defer p.requests.leave(r.peer)
		if a.timeout > 0 {
			ctx, cancel := context.WithTimeout(r.Context(), a.timeout)
			defer cancel()
			r.Request = r.WithContext(ctx)
		}
		(&exchange{proxy: p, client: w, request: r, match: m, backend: chosen}).run()
	}
}

// refuse says no more than the status does, since anyone may be asking.
func refuse(w http.ResponseWriter, status int) { http.Error(w, http.StatusText(status), status) }
