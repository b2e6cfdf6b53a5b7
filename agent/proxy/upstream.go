package proxy

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"weak"

	"wake/agent/netfilter"
	"wake/projections/routes"
	"wake/projections/view"
)

const (
	// dialTimeout allows for one lost SYN. A node that has died is in its Services for some seconds yet.
	dialTimeout = 2 * time.Second
	// silenceTimeout ends a connection to a back end that acknowledges nothing.
	silenceTimeout = 30 * time.Second
	bufferBytes    = 32 << 10
)

// upstream is the connections to all back ends.
type upstream struct {
	http1, h2c *http.Transport
	buffers    sync.Pool
}

func newUpstream() *upstream {
	transport := func(protocols *http.Protocols) *http.Transport {
		return &http.Transport{
			Protocols: protocols, DisableCompression: true,
			DialContext:  (&net.Dialer{Timeout: dialTimeout, Control: prepareCall}).DialContext,
			MaxIdleConns: 4096, MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute,
			ExpectContinueTimeout: time.Second, MaxResponseHeaderBytes: 1 << 20,
		}
	}
	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	return &upstream{http1: transport(nil), h2c: transport(&h2c), buffers: sync.Pool{New: func() any { return new([bufferBytes]byte) }}}
}

// prepareCall sets up the socket of a connection to a back end.
func prepareCall(network, address string, c syscall.RawConn) error {
	return errors.Join(giveUpAfter(silenceTimeout)(network, address, c), netfilter.MarkAsProxy(network, address, c))
}

func (u *upstream) closeIdle() {
	u.http1.CloseIdleConnections()
	u.h2c.CloseIdleConnections()
}

// Get and Put make it an httputil.BufferPool.
func (u *upstream) Get() []byte  { return u.buffers.Get().(*[bufferBytes]byte)[:] }
func (u *upstream) Put(b []byte) { u.buffers.Put((*[bufferBytes]byte)(b)) }

// pool is the endpoints of one port of a Service.
type pool struct {
	backend routes.Backend
	latest  atomic.Pointer[members]
	turns   atomic.Uint64
}

// members are a pool's in one view, which they do not keep alive.
type members struct {
	view weak.Pointer[view.View]
	// invalid means that there is no such Service or port, or that it may not be used.
	invalid   bool
	h2c       bool
	endpoints []netip.AddrPort
}

func (p *pool) in(v *view.View) *members {
	if m := p.latest.Load(); m != nil && m.view.Value() == v {
		return m
	}
	m := &members{view: weak.Make(v), invalid: true}
	if port, fault := p.backend.Resolve(v); fault == nil {
		m.invalid, m.h2c, m.endpoints = false, routes.SpeaksH2C(port), p.backend.Endpoints(v, port)
	}
	p.latest.Store(m)
	return m
}

// next gives the endpoint whose turn it is, passing over those that have been tried.
func (p *pool) next(m *members, tried []netip.AddrPort) (netip.AddrPort, bool) {
	turn, n := p.turns.Add(1), uint64(len(m.endpoints))
	for i := range n {
		if endpoint := m.endpoints[(turn+i)%n]; !slices.Contains(tried, endpoint) {
			return endpoint, true
		}
	}
	return netip.AddrPort{}, false
}
