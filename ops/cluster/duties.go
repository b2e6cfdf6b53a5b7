package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"wake/events"
	"wake/events/durable"
	"wake/ops/backup"
	"wake/reactors/apiserver"
	"wake/reactors/apiserver/store"
	"wake/reactors/autoscaler"
	"wake/reactors/commit"
	"wake/reactors/delivery"
	"wake/reactors/gateway"
	"wake/reactors/gateway/meter"
	"wake/reactors/loop"
	"wake/reactors/membership"
	"wake/schemas/event"
	"wake/schemas/member"
	"wake/schemas/report"
)

// duties are what only the leader runs. They are made for one term, and keep nothing for the next.
type duties struct {
	// broker is where agents and subscribers connect.
	broker *events.Broker
	nodes  *gateway.Gateway
	meter  *meter.Meter
	load   *autoscaler.Sensor
	routes *http.ServeMux
}

// leadReplicas gives the term a broker of its own, whose end sends its clients to look for the next leader.
func (s *server) leadReplicas(ctx context.Context, st *store.Store, api *apiserver.Server, replica *events.Replica) error {
	dir := filepath.Join(s.dataDir, queuesDir)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	broker, err := replica.StartBroker(dir)
	if err != nil {
		return err
	}
	defer broker.Close()
	return s.lead(ctx, st, api, broker)
}

func (s *server) lead(ctx context.Context, st *store.Store, api *apiserver.Server, broker *events.Broker) error {
	conn, err := broker.ConnectGateway()
	if err != nil {
		return err
	}
	defer conn.Close()
	group, ctx := errgroup.WithContext(ctx)
	d := &duties{broker: broker, nodes: gateway.New(conn, st, s.nodeGrace, s.features), routes: http.NewServeMux()}
	s.measure(ctx, st, d)
	committer := commit.Committer{Store: st, Registry: api}
	group.Go(func() error { return d.nodes.Serve(ctx, committer, api) })
	group.Go(func() error {
		machines, err := s.membership(ctx, st, api, d)
		if err != nil {
			return err
		}
		subscriptions := s.subscriptions(st, api, d)
		routes := map[string]http.Handler{
			report.ImagesRoute: d.nodes.Images(api.Authorizer()),
			report.BackupRoute: backup.Handler(api.Authorizer(), broker, s.describe),
		}
		maps.Copy(routes, machines.Routes())
		maps.Copy(routes, subscriptions.Routes())
		for route, handler := range routes {
			d.routes.Handle(route, handler)
		}
		s.duties.Hold(ctx, d)

		group.Go(func() error { return subscriptions.Run(ctx) })
		group.Go(func() error { return s.retain(ctx, st) })
		if st.Replicated() {
			group.Go(func() error { return s.local.Keep(ctx) })
		}
		loop.Run(ctx, st.Projection().During(ctx), committer, s.atRest, append(s.reactors(d.nodes.Pulse), s.standIns...)...)
		return nil
	})
	return group.Wait()
}

func (s *server) atRest(after event.Seq) {
	if s.rested.Store(true); s.onRest != nil {
		s.onRest(after)
	}
}

func (s *server) membership(ctx context.Context, st *store.Store, api *apiserver.Server, d *duties) (*membership.Service, error) {
	return membership.New(ctx, membership.Config{
		Store: st, Registry: api, Authorizer: api.Authorizer(), Authority: s.keys, Broker: d.broker, Dir: s.dataDir, Standing: d.nodes.Standing,
		Server: s.node.NodeName, Self: member.Spec{Role: member.Server, Key: s.machine.Key, Server: s.machine.Endpoints},
		Record: s.machine.Roster.Set, Voters: s.local.Voters, ListenNATS: func() error { return s.listenNATS(d.broker) },
		Keys:    func() (map[string][]byte, error) { return durable.ReadDir(filepath.Join(s.dataDir, keysDir)) },
		PodCIDR: s.node.PodCIDR, ServiceCIDR: s.node.ServiceCIDR,
	})
}

func (s *server) subscriptions(st *store.Store, api *apiserver.Server, d *duties) *delivery.Service {
	return delivery.New(delivery.Config{
		Store: st, Catalog: st.Projection().Catalog(), Authorizer: api.Authorizer(), Broker: d.broker, ClusterKey: s.keys.Sealing, CA: s.keys.CAPEM,
		// A NATS client tries every URL of a list, and so finds whichever server leads.
		ListenNATS: func() (string, error) {
			roster, _ := s.machine.Roster.Get()
			var urls []string
			for _, server := range roster.Servers {
				urls = append(urls, server.NATS)
			}
			return strings.Join(urls, ","), s.listenNATS(d.broker)
		},
	})
}

// listenNATS opens the NATS port unless it is open.
func (s *server) listenNATS(broker *events.Broker) error {
	if s.natsPort == 0 {
		return errors.New("the server runs with --nats-port off")
	}
	if err := broker.Listen(s.natsPort, s.serving.Certificate); err != nil {
		return fmt.Errorf("the server cannot open its --nats-port: %w", err)
	}
	return nil
}
