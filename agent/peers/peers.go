// Package peers leads each other node's range of pod addresses to that node: by a plain route if it is on one of this
// machine's subnets, and otherwise through VXLAN.
//
// All that it needs is in the Nodes, and so the nodes tell each other nothing. A tunnel's far end has the first address of
// its range, and a hardware address that follows from that.
package peers

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"slices"
	"time"

	"wake/agent/netfilter"
	"wake/projections/view"
	"wake/schemas/core"
)

// TunnelLabel makes two Nodes use VXLAN even on one subnet, if either has it with the value "true".
const TunnelLabel = "wake/vxlan"

// Config describes this node. All addresses are IPv4.
type Config struct {
	Name string
	IP   netip.Addr
	// NodeCIDR is this node's part of PodCIDR.
	NodeCIDR, PodCIDR netip.Prefix
	// MTU is that of pods, which leaves room for Overhead.
	MTU int
}

// Cluster is the part of the agent's link that tells of the other nodes.
type Cluster interface {
	View() *view.View
	Observe(func(v *view.View, changes []view.Change))
}

// peer is another node.
type peer struct {
	ip   netip.Addr
	pods netip.Prefix
	// tunnelled is set if a label asks for VXLAN.
	tunnelled bool
}

// gateway is the address that a node itself has in its range.
func gateway(pods netip.Prefix) netip.Addr { return pods.Masked().Addr().Next() }

// peersOf passes over a Node that would draw traffic away from this node's pods, or from outside the pod network.
func (c Config) peersOf(v *view.View) (peers []peer) {
	self, known := view.Get(v, core.Nodes, "", c.Name)
	always := known && self.Object.Labels[TunnelLabel] == "true"
	for node := range view.List(v, core.Nodes, "") {
		pods, _ := netip.ParsePrefix(node.Object.Spec.PodCIDR) // the zero value is in no range
		ip := core.NodeIP(node.Object)
		inside := c.PodCIDR.Contains(pods.Addr()) && pods.Bits() >= c.PodCIDR.Bits() && pods.Bits() < pods.Addr().BitLen()
		if inside && !pods.Overlaps(c.NodeCIDR) && ip.IsGlobalUnicast() && ip != c.IP && !c.PodCIDR.Contains(ip) {
			peers = append(peers, peer{ip: ip, pods: pods.Masked(), tunnelled: always || node.Object.Labels[TunnelLabel] == "true"})
		}
	}
	return peers
}

// Run keeps the way to every other node until ctx ends, and then leaves it, so that traffic flows while the agent is down.
// It asks for the config anew at each turn, since the node's range may move.
func Run(ctx context.Context, cluster Cluster, config func() Config) {
	nodesChanged, routesChanged := make(chan struct{}, 1), make(chan struct{}, 1)
	cluster.Observe(func(_ *view.View, changes []view.Change) {
		if slices.ContainsFunc(changes, func(change view.Change) bool { return change.Kind == core.Nodes.Kind }) {
			poke(nodesChanged)
		}
	})
	watchRoutes(ctx, func() { poke(routesChanged) })
	checks := time.NewTicker(netfilter.CheckInterval)
	defer checks.Stop()

	m := &mesh{}
	for due, peers := true, []peer(nil); ; {
		m.Config = config()
		if latest := m.peersOf(cluster.View()); due || !slices.Equal(latest, peers) {
			peers = latest
			if err := m.sync(ctx, peers); err != nil && ctx.Err() == nil {
				slog.Error("cannot reach the pods of every node, and will try again", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-nodesChanged:
			due = false
		case <-routesChanged:
			due = true
		case <-checks.C:
			due = true
			m.guard.check(ctx)
		}
	}
}

func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Clean removes every route, link and rule that Run made.
func Clean(ctx context.Context) error {
	return errors.Join(setRoutes(nil), removeTunnel(), section.Remove(ctx))
}
