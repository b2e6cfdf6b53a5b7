package edge

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/feature"
)

// reach is where a Gateway can be called.
type reach struct {
	addresses []string
	// fault is why there is no address.
	fault *routes.Fault
	// confined is why the address is only one inside the cluster.
	confined *routes.Fault
	// blocked are the nodes that cannot open one of its ports.
	blocked []routes.Blocked
}

func unreachable(reason gatewayv1.GatewayConditionReason, format string, args ...any) reach {
	return reach{fault: &routes.Fault{Reason: string(reason), Message: fmt.Sprintf(format, args...)}}
}

// reachOf gives a Gateway its pool address, or else the nodes' addresses, or else, if those are taken, its cluster IP.
func reachOf(v *view.View, g *routes.Gateway, features feature.Set) reach {
	switch {
	case g.Fault != nil:
		return unreachable(gatewayv1.GatewayReasonInvalid, "%s", g.Fault.Message)
	case len(g.Ports()) == 0:
		return unreachable(gatewayv1.GatewayReasonInvalid, "it has no valid listener")
	case g.Service == nil || slices.Contains(nodePorts(g), 0):
		return unreachable(gatewayv1.GatewayReasonPending, "its Service is not made yet; its Events say if that was refused")
	case g.HasOwnAddress():
		return pooledReach(g)
	}
	obstacle := routes.PortsIn(v, features).Refused[g.Subject]
	if asked := askedAddresses(g); obstacle != nil && len(asked) > 0 {
		return unreachable(gatewayv1.GatewayReasonAddressNotUsable, "%s", obstacle.Message)
	} else if obstacle != nil {
		return reach{addresses: []string{g.Service.Spec.ClusterIP}, confined: &routes.Fault{
			Reason: obstacle.Reason, Message: obstacle.Message + ", so it has only a cluster IP and node ports; with --load-balancer-pool, each Gateway has an address",
		}}
	}
	return sharedReach(v, g)
}

func pooledReach(g *routes.Gateway) (r reach) {
	asked := askedAddresses(g)
	for _, point := range g.Service.Status.LoadBalancer.Ingress {
		if len(r.addresses) < routes.MaxFronts && (len(asked) == 0 || point.IP == asked[0]) {
			r.addresses = append(r.addresses, point.IP)
		}
	}
	why := "the Service " + g.Service.Name + " has no address"
	if ready := meta.FindStatusCondition(g.Service.Status.Conditions, core.BalancerReady); ready != nil && ready.Message != "" {
		why += ": " + ready.Message
	}
	switch {
	case len(asked) > 1:
		return unreachable(gatewayv1.GatewayReasonAddressNotUsable, "it asks for %d addresses, and gets only one of the pool", len(asked))
	case len(r.addresses) > 0:
		return r
	case len(asked) > 0:
		return unreachable(gatewayv1.GatewayReasonAddressNotUsable, "%s", why)
	}
	return unreachable(gatewayv1.GatewayReasonAddressNotAssigned, "%s", why)
}

func sharedReach(v *view.View, g *routes.Gateway) (r reach) {
	fronts, blocked := routes.Fronts(v, g.Ports())
	for _, ip := range askedAddresses(g) {
		if !isNodeAddress(v, ip) {
			return unreachable(gatewayv1.GatewayReasonAddressNotUsable, "%s is no node's address, and the server has no --load-balancer-pool", ip)
		}
	}
	switch {
	case len(fronts) == 0 && len(blocked) > 0:
		r = unreachable(gatewayv1.GatewayReasonAddressNotAssigned, "%s", blocked[0])
	case len(fronts) == 0:
		r = unreachable(gatewayv1.GatewayReasonAddressNotAssigned, "no node is ready")
	case len(askedAddresses(g)) > 0:
		r.addresses = askedAddresses(g)
	default:
		for _, front := range fronts {
			r.addresses = append(r.addresses, front.IP)
		}
	}
	r.blocked = blocked
	return r
}

// portFault says whether a port is what keeps the Gateway from every node.
func (r reach) portFault(port int32) *routes.Fault {
	i := slices.IndexFunc(r.blocked, func(b routes.Blocked) bool { return b.Port == port })
	if i < 0 || r.fault == nil {
		return nil
	}
	return &routes.Fault{Reason: string(gatewayv1.ListenerReasonPortUnavailable), Message: r.blocked[i].String()}
}
