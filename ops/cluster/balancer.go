package cluster

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"wake/agent"
	"wake/agent/peers"
	"wake/reactors/loadbalancer"
	"wake/schemas/core"
	"wake/schemas/feature"
	"wake/schemas/pool"
)

func parsePool(texts []string, node agent.Config) (pool.Pool, error) {
	p, err := pool.Parse(texts...)
	switch {
	case err != nil:
		return nil, err
	case p.Overlaps(node.PodCIDR):
		return nil, fmt.Errorf("%s overlaps --pod-cidr %s", p, node.PodCIDR)
	case p.Overlaps(node.ServiceCIDR):
		return nil, fmt.Errorf("%s overlaps --service-cidr %s", p, node.ServiceCIDR)
	case p.Contains(node.NodeIP):
		return nil, fmt.Errorf("%s has this machine's own address, %s; give addresses that nothing uses", p, node.NodeIP)
	}
	return p, nil
}

func (c config) balancer() loadbalancer.Config {
	reserved := map[core.Port]string{core.PortOf(peers.Port, corev1.ProtocolUDP): "the tunnel between nodes"}
	for flag, port := range map[string]uint16{"--port": c.api.Port(), "--nats-port": c.natsPort, "--peer-port": c.peer.Port()} {
		if port != 0 {
			reserved[core.PortOf(int32(port), corev1.ProtocolTCP)] = "Wake's own " + flag
		}
	}
	return loadbalancer.Config{
		Disabled: !c.features.Has(feature.LoadBalancer), Pool: c.pool, Reserved: reserved,
		NoIngress: !c.features.Has(feature.Ingress), NoGateway: !c.features.Has(feature.Gateway),
	}
}
