package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strings"
)

// maxTries is at how many endpoints a request is tried.
const maxTries = 3

var (
	errInvalidBackend = errors.New("the back end is not a Service that the rule can use")
	errNoEndpoint     = errors.New("the Service has no ready endpoint")
)

// exchange is one request's way to a back end, and its answer's way back.
type exchange struct {
	proxy   *proxy
	client  *pacedClient
	request *request
	match   *match
	backend *backend
}

func (x *exchange) run() {
	relay := httputil.ReverseProxy{
		Rewrite: x.rewrite, Transport: x, ModifyResponse: x.editResponse, ErrorHandler: x.fail,
		BufferPool: x.proxy.upstream, ErrorLog: x.proxy.log,
	}
	relay.ServeHTTP(x.client, x.request.Request)
}

func (x *exchange) rewrite(pr *httputil.ProxyRequest) {
	out := pr.Out
	// The library drops the parameters that it cannot parse, and some back ends can.
	out.URL.Scheme, out.URL.User, out.URL.RawQuery = schemeHTTP, nil, pr.In.URL.RawQuery
	setPath(out.URL, x.request.path.escaped)
	if out.Body != nil {
		out.Body = io.NopCloser(x.client) // a failed try must leave it open for the next
	}
	// Once a back end had agreed to that, the client could send it requests that no rule has seen.
	if strings.Contains(strings.ToLower(out.Header.Get("Upgrade")), "h2") {
		out.Header.Del("Upgrade")
		out.Header.Del("Connection")
	}
	x.request.forward(out.Header)
	x.backend.filters.editRequest(out, x.request, x.match)
}

// RoundTrip tries endpoints in turn for as long as that is safe.
func (x *exchange) RoundTrip(out *http.Request) (*http.Response, error) {
	var tried []netip.AddrPort
	for failure := errNoEndpoint; ; {
		members := x.backend.pool.in(x.proxy.link.View())
		if members.invalid {
			return nil, errInvalidBackend
		}
		endpoint, ok := x.backend.pool.next(members, tried)
		if !ok {
			return nil, failure
		}
		try, target := *out, *out.URL // a transport may go on reading the last one
		try.URL, target.Host = &target, endpoint.String()
		response, err := x.transport(members, out).RoundTrip(&try)
		if tried = append(tried, endpoint); err == nil || len(tried) == maxTries || !mayRepeat(out, err) {
			return response, err
		}
		failure = err
	}
}

func (x *exchange) transport(m *members, out *http.Request) *http.Transport {
	if (m.h2c || isGRPC(x.request.Request)) && out.Header.Get("Upgrade") == "" {
		return x.proxy.upstream.h2c
	}
	return x.proxy.upstream.http1
}

// isGRPC reports whether a request could not work over HTTP/1, whatever its Service says.
func isGRPC(r *http.Request) bool {
	subtype, ok := strings.CutPrefix(r.Header.Get("Content-Type"), "application/grpc")
	return r.ProtoMajor == 2 && ok && !strings.HasPrefix(subtype, "-web")
}

// mayRepeat reports whether a request that got no answer either reached no one, or asks for no change.
func mayRepeat(r *http.Request, err error) bool {
	if r.Context().Err() != nil {
		return false
	} else if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return true
	}
	return r.Body == nil && (r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions)
}

func (x *exchange) editResponse(response *http.Response) error {
	x.client.spareBody()
	x.backend.filters.editResponse(response.Header)
	if response.Header["Content-Type"] == nil {
		x.client.Header()["Content-Type"] = nil // or the server would guess one
	}
	return nil
}

func (x *exchange) fail(w http.ResponseWriter, _ *http.Request, err error) {
	x.proxy.log.Printf("no answer from %s: %v", x.backend.pool.backend.Service, err)
	switch {
	case errors.Is(err, errInvalidBackend) && !x.match.action.ingress:
		refuse(w, http.StatusInternalServerError)
	case errors.Is(err, errInvalidBackend), errors.Is(err, errNoEndpoint):
		refuse(w, http.StatusServiceUnavailable)
	case x.client.stalled.Load():
		refuse(w, http.StatusRequestTimeout)
	case errors.Is(x.request.Context().Err(), context.DeadlineExceeded):
		refuse(w, http.StatusGatewayTimeout)
	default:
		refuse(w, http.StatusBadGateway)
	}
}
