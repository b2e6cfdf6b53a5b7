package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"wake/events"
	"wake/ops/backup"
	"wake/ops/metrics"
	"wake/ops/pki"
	"wake/reactors/apiserver"
	"wake/reactors/apiserver/deputy"
	"wake/reactors/apiserver/history"
	"wake/reactors/apiserver/store"
	"wake/reactors/bootstrap"
	"wake/reactors/commit"
	"wake/reactors/deployment"
	"wake/reactors/endpointslice"
	"wake/reactors/eviction"
	"wake/reactors/garbage"
	"wake/reactors/gateway"
	"wake/reactors/liveness"
	"wake/reactors/loop"
	"wake/reactors/namespace"
	"wake/reactors/node"
	"wake/reactors/replicaset"
	"wake/reactors/scheduler"
	"wake/reactors/serviceaccount"
	"wake/schemas"
	"wake/schemas/core"
	"wake/schemas/report"
)

// server is the API, the reactors and the agents' gateway, on one store.
type server struct {
	config
	keys     *pki.Keys
	serving  *pki.Serving
	listener net.Listener
}

func (s *server) reactors(nodes *gateway.Gateway) []loop.Reactor {
	return []loop.Reactor{
		bootstrap.New(bootstrap.Config{ServiceCIDR: s.node.ServiceCIDR, APIAddress: s.api}),
		bootstrap.Aggregation(),
		serviceaccount.New(s.keys.CAPEM),
		node.New(s.node.PodCIDR),
		liveness.New(nodes.Pulse),
		eviction.New(nodes.Pulse),
		deployment.New(),
		deployment.Rollback(),
		deployment.Restart(),
		deployment.Stuck(),
		replicaset.New(),
		scheduler.New(),
		endpointslice.New(),
		garbage.New(schemas.Builtin),
		namespace.New(schemas.Builtin),
	}
}

func (s *server) serve(ctx context.Context, st *store.Store, broker *events.Broker) error {
	s.guardDisk(st, broker)
	conn, err := broker.ConnectGateway()
	if err != nil {
		return err
	}
	defer conn.Close()
	nodes := gateway.New(conn, st, s.nodeGrace)
	api, err := apiserver.New(apiserver.Config{
		Store: st, Catalog: schemas.Builtin, Address: s.api.String(), Version: Version,
		ClientCAs: s.keys.Pool(), TokenKey: s.keys.Token, ServiceCIDR: s.node.ServiceCIDR, DialNode: nodes.Dial,
		Ready: readiness(st), Metrics: metrics.Handler(st, Version),
	})
	if err != nil {
		return err
	}
	past := &history.Service{
		Store: st, Projection: st.Projection(), Catalog: schemas.Builtin, Authorizer: api.Authorizer(), Reactors: s.reactors(nodes), DialNode: nodes.Dial,
	}
	writes := &deputy.Service{Store: st, API: api, Catalog: schemas.Builtin, Reactors: s.reactors(nodes)}
	api.Mount(past.Routes())
	api.Mount(writes.Routes())
	api.Handle(report.ImagesRoute, nodes.Images(api.Authorizer()))
	api.Handle(report.BackupRoute, backup.Handler(api.Authorizer(), broker, s.describe))
	subscriptions := s.subscriptions(st, broker, api.Authorizer())
	for route, handler := range subscriptions.Routes() {
		api.Handle(route, handler)
	}
	if err := s.admitMachines(ctx, st, broker, api, nodes); err != nil {
		return err
	}
	committer := commit.Committer{Store: st, Registry: api}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return nodes.Serve(ctx, committer, api) })
	group.Go(func() error { return subscriptions.Run(ctx) })
	group.Go(func() error { return s.retain(ctx, st) })
	group.Go(func() error { return s.serveHTTPS(ctx, api) })
	group.Go(func() error {
		loop.Run(ctx, st.Projection(), committer, append(s.reactors(nodes), s.standIns...)...)
		return nil
	})
	return group.Wait()
}

// readiness fails until the standard objects have existed once. One that is deleted later is soon made again.
func readiness(st *store.Store) func() error {
	var ready atomic.Bool
	return func() error {
		if !ready.Load() && !bootstrap.Done(st.View()) {
			return errors.New("the default namespaces and roles are still being made")
		}
		ready.Store(true)
		return nil
	}
}

// servingCertificate is good for every name by which a server is reached.
func servingCertificate(c config, keys *pki.Keys) *pki.Serving {
	return keys.Serving(
		[]string{"localhost", c.node.NodeName, "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"},
		[]netip.Addr{c.api.Addr(), netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback(), core.APIServiceIP(c.node.ServiceCIDR)})
}

// serveHTTPS returns once ctx has ended and no request is being handled, since the store is closed next.
func (s *server) serveHTTPS(ctx context.Context, api http.Handler) error {
	var handling sync.RWMutex
	https := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !handling.TryRLock() {
				http.Error(w, "Wake is stopping", http.StatusServiceUnavailable)
				return
			}
			defer handling.RUnlock()
			api.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		TLSConfig:         &tls.Config{GetCertificate: s.serving.Certificate, ClientAuth: tls.RequestClientCert, ClientCAs: s.keys.Pool()},
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: 1000},
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       90 * time.Second,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = https.Close() })() // its only error is the listener's
	err := https.ServeTLS(s.listener, "", "")
	if ctx.Err() == nil {
		return err
	}
	handling.Lock() // for good: later requests are turned away
	return nil
}
