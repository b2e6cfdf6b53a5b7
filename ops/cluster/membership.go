package cluster

import (
	"context"

	"wake/events"
	"wake/reactors/apiserver"
	"wake/reactors/apiserver/store"
	"wake/reactors/membership"
)

// admitMachines serves the routes by which other machines come and go.
func (s *server) admitMachines(ctx context.Context, st *store.Store, broker *events.Broker, api *apiserver.Server) error {
	machines, err := membership.New(ctx, membership.Config{
		Store: st, Registry: api, Authorizer: api.Authorizer(), Authority: s.keys, Broker: broker,
		Server: s.node.NodeName, API: "https://" + s.api.String(), ListenNATS: func() (string, error) { return s.listenNATS(broker) },
		PodCIDR: s.node.PodCIDR, ServiceCIDR: s.node.ServiceCIDR,
	})
	if err == nil {
		api.Mount(machines.Routes())
	}
	return err
}
