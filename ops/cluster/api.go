package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/events"
	"wake/events/lead"
	"wake/ops/metrics"
	"wake/reactors/apiserver"
	"wake/reactors/apiserver/authn"
	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/credentials"
	"wake/reactors/apiserver/deputy"
	"wake/reactors/apiserver/history"
	"wake/reactors/apiserver/store"
	"wake/reactors/bootstrap"
	"wake/schemas"
	"wake/schemas/core"
)

// serve answers the API from a store, and does a leader's duties whenever they fall to this server.
// The broker holds the log, and is the replica's unless that is nil.
func (s *server) serve(ctx context.Context, st *store.Store, broker *events.Broker, replica *events.Replica) error {
	s.guardDisk(st, broker)
	api, err := s.newAPI(ctx, st)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	s.store.Hold(ctx, st)
	group.Go(func() error {
		s.front.Serve(ctx, api, st.Office())
		return nil
	})
	group.Go(func() error {
		return st.Office().WhileLeading(ctx, func(ctx context.Context) error {
			if replica == nil {
				return s.lead(ctx, st, api, broker)
			}
			return s.leadReplicas(ctx, st, api, replica)
		})
	})
	return group.Wait()
}

func (s *server) newAPI(ctx context.Context, st *store.Store) (_ *apiserver.Server, err error) {
	config := apiserver.Config{
		Store: st, Catalog: schemas.Builtin, Address: s.api.String(), Version: Version,
		ClientCAs: s.keys.Pool(), TokenKey: s.keys.Token, ServiceCIDR: s.node.ServiceCIDR, DialNode: s.dialNode, NoAgent: s.noAgent,
		Ready: s.readiness(st), Meters: s.meters(), Metrics: metrics.Handler(st, Version),
	}
	if s.provider != nil {
		if config.Provider, err = authn.NewProvider(ctx, *s.provider); err != nil {
			return nil, err
		}
	}
	api, err := apiserver.New(config)
	if err != nil {
		return nil, err
	}
	past := &history.Service{
		Store: st, Projection: st.Projection(), Catalog: st.Projection().Catalog(), Authorizer: api.Authorizer(), Reactors: s.reactors(nil), DialNode: s.dialNode,
		Features: s.features, ClusterDNS: core.DNSServiceIP(s.node.ServiceCIDR),
	}
	writes := &deputy.Service{Store: st, API: api, Catalog: st.Projection().Catalog(), Reactors: s.reactors(nil)}
	people := &credentials.Service{Store: st, Authorizer: api.Authorizer(), CA: s.keys.CAPEM, Certify: s.keys.CertifyUser}
	api.Mount(people.Routes())
	api.Mount(past.Routes())
	api.Mount(writes.Routes())
	api.Handle("/wake/", http.HandlerFunc(s.serveDuty))
	return api, nil
}

// serveDuty and dialNode are reached only on the leader, whose duties may be a moment from starting.

func (s *server) serveDuty(w http.ResponseWriter, r *http.Request) {
	d, err := s.awaitDuties(r.Context())
	if err != nil {
		caller.Refuse(w, err)
		return
	}
	d.routes.ServeHTTP(w, r)
}

func (s *server) dialNode(ctx context.Context, node string) (net.Conn, error) {
	d, err := s.awaitDuties(ctx)
	if err != nil {
		return nil, err
	}
	return d.nodes.Dial(ctx, node)
}

func (s *server) awaitDuties(ctx context.Context) (*duties, error) {
	ctx, cancel := context.WithTimeout(ctx, lead.Patience)
	defer cancel()
	d, err := s.duties.Await(ctx)
	if err != nil {
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("the server %s no longer leads; nothing was done", s.node.NodeName))
	}
	return d, nil
}

// readiness fails until the standard objects have existed once. One that is deleted later is soon made again.
func (s *server) readiness(st *store.Store) func() error {
	var ready atomic.Bool
	// A new cluster also waits for all that follows from them, unless its users keep it from ever resting.
	const patience = 30 * time.Second
	founding, began := !st.Replicated() && !bootstrap.Done(st.View()), time.Now()
	return func() error {
		if !ready.Load() && (!bootstrap.Done(st.View()) || founding && !s.rested.Load() && time.Since(began) < patience) {
			return errors.New("the default namespaces, roles and classes are still being made")
		}
		ready.Store(true)
		return nil
	}
}
