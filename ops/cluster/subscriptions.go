package cluster

import (
	"errors"
	"fmt"
	"net/netip"

	"k8s.io/apiserver/pkg/authorization/authorizer"

	"wake/events"
	"wake/reactors/apiserver/store"
	"wake/reactors/delivery"
	"wake/schemas"
)

func (s *server) subscriptions(st *store.Store, broker *events.Broker, rbac authorizer.Authorizer) *delivery.Service {
	return delivery.New(delivery.Config{
		Store: st, Catalog: schemas.Builtin, Authorizer: rbac, Broker: broker, ClusterKey: s.keys.Sealing, CA: s.keys.CAPEM,
		ListenNATS: func() (string, error) { return s.listenNATS(broker) },
	})
}

// listenNATS opens the NATS port unless it is open, and gives its URL.
func (s *server) listenNATS(broker *events.Broker) (string, error) {
	if s.natsPort == 0 {
		return "", errors.New("the server runs with --nats-port off")
	}
	if err := broker.Listen(s.natsPort, s.serving.Certificate); err != nil {
		return "", fmt.Errorf("the server cannot open its --nats-port: %w", err)
	}
	return "tls://" + netip.AddrPortFrom(s.api.Addr(), s.natsPort).String(), nil
}
