package cluster

import (
	"context"

	"wake/events"
	"wake/reactors/apiserver"
	"wake/reactors/apiserver/store"
	"wake/reactors/gateway"
	"wake/reactors/membership"
)

// admitMachines serves the routes by which other machines come and go.
func (s *server) admitMachines(ctx context.Context, st *store.Store, broker *events.Broker, api *apiserver.Server, nodes *gateway.Gateway) error {
	machines, err := membership.New(ctx, membership.Config{
		Store: st, Registry: api, Authorizer: api.Authorizer(), Authority: s.keys, Broker: broker, Dir: s.dataDir, Standing: nodes.Standing,
		Server: s.node.NodeName, API: "https://" + s.api.String(), ListenNATS: func() (string, error) { return s.listenNATS(broker) },
		PodCIDR: s.node.PodCIDR, ServiceCIDR: s.node.ServiceCIDR,
	})
	if err == nil {
		api.Mount(machines.Routes())
	}
	return err
}
