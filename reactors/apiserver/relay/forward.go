package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/reactors/apiserver/caller"
)

const dialTimeout = 2 * time.Second

var errMisdirected = errors.New("that server does not lead")

// newTransport speaks HTTP/1.1, which exec and port-forward need for their upgrades.
func newTransport(config *tls.Config) *http.Transport {
	dialer := &net.Dialer{Timeout: dialTimeout, KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: time.Second, Count: 5}}
	return &http.Transport{
		DialContext: dialer.DialContext, TLSClientConfig: config, TLSHandshakeTimeout: dialTimeout, DisableCompression: true,
		MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute, ExpectContinueTimeout: time.Hour,
	}
}

// misdirected tells the server that relayed a request that nothing was done. Closing keeps it from sending the body.
func misdirected(w http.ResponseWriter) {
	w.Header().Set("Connection", "close")
	w.WriteHeader(http.StatusMisdirectedRequest)
}

// forward has another server answer, until ctx ends. It reports false if the request can safely be sent again.
//
// A body is held back until that server asks for it. So one of any size can be sent elsewhere without being kept,
// and a write whose body was never asked for is known not to have been made.
func (q *request) forward(ctx context.Context, api string) (answered bool) {
	target, err := url.Parse(api)
	if err != nil {
		return false
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	r, body, hasBody := q.r.WithContext(ctx), &heldBody{Reader: q.r.Body}, q.r.ContentLength != 0
	if r.ContentLength > 0 {
		// The transport reads once more for the end, by when an HTTP/1 server that has begun to answer has closed the body.
		body.Reader = io.LimitReader(q.r.Body, r.ContentLength)
	}
	r.Body, answered = body, true
	proxy := &httputil.ReverseProxy{
		Transport: q.transport, ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(target)
			p.Out.URL.RawQuery = p.In.URL.RawQuery // what the proxy cannot parse is for the leader to refuse
			vouch(p.Out.Header, p.In)
			if hasBody {
				p.Out.Header.Set("Expect", "100-continue")
			}
		},
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode == http.StatusMisdirectedRequest {
				return errMisdirected
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			harmless := hasBody || errors.Is(err, errMisdirected) || !connected.Load() || (isRead(r) && r.Header.Get("Upgrade") == "")
			if answered = !body.withdraw() || !harmless; answered {
				caller.Refuse(w, apierrors.NewServiceUnavailable("the leader was lost while it had this request, which may or may not have taken effect"))
			}
		},
	}
	proxy.ServeHTTP(finalOnly{q.w}, r)
	return answered
}

// heldBody is a request's body, which can be taken back if none of it has been read.
type heldBody struct {
	io.Reader
	state atomic.Int32
}

const (
	untouched = iota
	begun
	withdrawn
)

func (b *heldBody) Read(p []byte) (int, error) {
	if b.state.CompareAndSwap(untouched, begun); b.state.Load() == withdrawn {
		return 0, http.ErrBodyReadAfterClose
	}
	return b.Reader.Read(p)
}

// Close leaves the body to the server that received it.
func (*heldBody) Close() error { return nil }

func (b *heldBody) withdraw() bool { return b.state.CompareAndSwap(untouched, withdrawn) }

// finalOnly keeps the leader's 100 Continue from a client that did not ask for it.
type finalOnly struct{ http.ResponseWriter }

func (w finalOnly) WriteHeader(code int) {
	if code != http.StatusContinue {
		w.ResponseWriter.WriteHeader(code)
	}
}

func (w finalOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }
