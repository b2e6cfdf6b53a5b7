// Package proxy is a node's reverse proxy, which serves Ingresses and the Gateway API's routes.
//
// What it serves follows from package routes. That is compiled into a site for each port (table.go) whenever it changes,
// and a port is open only while it has a site. A request is matched (match.go), filtered (filters.go), and sent straight
// to an endpoint (upstream.go).
//
// Endpoints are not compiled. Each request takes them from the node's view as it is then, and the node says that it has
// applied an event only once its view holds it. So by the time a pod gets SIGTERM, no proxy starts a request to it.
package proxy

import (
	"context"
	"log"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// retryPause is the time between tries at a port that is taken, and at a report that failed.
const retryPause = time.Second

// Config is what the proxy depends on besides the cluster's objects.
type Config struct {
	// NodeIP is the address on which it listens.
	NodeIP netip.Addr
	// Trusted are the ranges of other proxies in front of it, whose word on a request's origin it takes.
	Trusted Ranges
}

// Link is the part of the agent's link to the cluster that the proxy uses.
type Link interface {
	Node() string
	View() *view.View
	Observe(func(v *view.View, changes []view.Change))
	Commit(ctx context.Context, changes ...loop.Change) (event.Seq, error)
}

type proxy struct {
	Config
	link     Link
	upstream *upstream
	// Requests are counted apart, since one connection of HTTP/2 carries hundreds.
	connections, requests *gate
	// log is for what clients and back ends do wrong, of which a public port sees no end.
	log *log.Logger
	// patience is how long a client may keep the proxy waiting.
	patience time.Duration

	ports   map[int32]*port
	closing sync.WaitGroup
}

// Run serves until ctx ends, and then gives the requests in flight a moment to finish.
func Run(ctx context.Context, l Link, c Config) { newProxy(l, c).run(ctx) }

func newProxy(l Link, c Config) *proxy {
	return &proxy{
		Config: c, link: l, upstream: newUpstream(), ports: map[int32]*port{},
		connections: newGate(c.Trusted), requests: newGate(c.Trusted),
		log: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug), patience: 30 * time.Second,
	}
}

func (p *proxy) run(ctx context.Context) {
	changed, reporter := make(chan struct{}, 1), newReporter(p.link)
	poke(changed)
	p.link.Observe(func(_ *view.View, changes []view.Change) {
		if slices.ContainsFunc(changes, reshapes) {
			poke(changed)
		}
	})
	p.closing.Go(func() { reporter.run(ctx) })
	var compiler compiler
	var sites map[int32]*site
	var ceded map[int32]string
	var retry <-chan time.Time
	for {
		select {
		case <-changed:
			v := p.link.View()
			sites = compiler.compile(v)
			ceded = p.cede(v, sites)
		case <-retry:
		case <-ctx.Done():
			p.serve(ctx, nil)
			p.closing.Wait()
			p.upstream.closeIdle()
			return
		}
		unbound := p.serve(ctx, sites)
		if retry = nil; len(unbound) > 0 {
			retry = time.After(retryPause)
		}
		maps.Copy(unbound, ceded)
		reporter.set(unbound)
	}
}

// cede removes the sites whose ports are host ports of this node's pods, and says whose. The kernel would let the proxy
// listen on such a port, and lead all of its traffic to the pod.
func (p *proxy) cede(v *view.View, sites map[int32]*site) map[int32]string {
	ceded := map[int32]string{}
	for number := range sites {
		if pod, ok := routes.HostPortHolders(v, core.PortOf(number, corev1.ProtocolTCP))[p.link.Node()]; ok {
			ceded[number] = "it is a host port of " + pod.Subject.String()
			delete(sites, number)
		}
	}
	return ceded
}

// serve opens and closes ports to fit the sites, and says why it could not open some.
func (p *proxy) serve(ctx context.Context, sites map[int32]*site) (unbound map[int32]string) {
	maps.DeleteFunc(p.ports, func(number int32, open *port) bool {
		if s := sites[number]; s != nil && s.secure == open.site.Load().secure {
			open.site.Store(s)
			return false
		}
		p.closing.Go(open.close(ctx))
		return true
	})
	unbound = map[int32]string{}
	for number, s := range sites {
		if p.ports[number] != nil {
			continue
		}
		if opened, err := p.open(ctx, number, s); err != nil {
			unbound[number] = bindFault(err)
		} else {
			p.ports[number] = opened
		}
	}
	return unbound
}

// reshapes reports whether a change may alter the sites.
func reshapes(c view.Change) bool {
	switch c.Kind {
	case core.Secrets.Kind:
		return c.Latest().Object.(*corev1.Secret).Type == corev1.SecretTypeTLS || c.Old != nil && c.Old.Object.(*corev1.Secret).Type == corev1.SecretTypeTLS
	case core.Pods.Kind:
		return len(core.HostPorts(c.Latest().Object.(*corev1.Pod))) > 0
	}
	return routes.MovesPorts(c) || routes.MovesRoutes(c)
}

func poke(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
