package loadbalancer

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/pool"
)

// fromPool plans one address of the pool. A Service keeps it even while no node can announce it.
func (c Config) fromPool(v *view.View, svc service) plan {
	p, nodes := plan{pooled: true}, candidates(v, svc.Object)
	if ip := c.allocate(&p, v, svc, spokenFor(nodes)); ip.IsValid() {
		p.ingress = []corev1.LoadBalancerIngress{ingressAt(ip)}
		chooseAnnouncer(&p, v, svc, ip, nodes)
	}
	return p
}

// spokenFor gives the addresses that mean something else on the nodes' links, and what.
func spokenFor(nodes []candidate) map[netip.Addr]string {
	uses := map[netip.Addr]string{}
	for _, node := range nodes {
		uses[node.ip] = "the address of node " + node.name()
		for _, subnet := range core.NodeSubnets(node.Object) {
			if ends := pool.Of(subnet); subnet.Bits() < 31 {
				uses[ends.First], uses[ends.Last] = "the address of a subnet", "a broadcast address"
			}
		}
	}
	return uses
}

// allocate gives the address that a Service asks for, else the one that it has, else the first that is free.
func (c Config) allocate(p *plan, v *view.View, svc service, spokenFor map[netip.Addr]string) netip.Addr {
	obstacle := func(ip netip.Addr) string {
		switch holder := v.Holder(core.BalancerIPClaim(ip)); {
		case !c.Pool.Contains(ip):
			return "not in the pool " + c.Pool.String()
		case holder != nil && holder.Subject != svc.Subject:
			return "held by " + holder.Subject.String()
		}
		return spokenFor[ip]
	}
	if asked := svc.Object.Spec.LoadBalancerIP; asked != "" {
		ip, _ := netip.ParseAddr(asked) // the zero address is in no pool
		if why := obstacle(ip); why != "" {
			p.fail(core.ReasonAddressUnavailable, "its loadBalancerIP %.64s is %s", asked, why)
			return netip.Addr{}
		}
		return ip
	}
	if held := core.PoolAddress(svc.Object); held.IsValid() {
		why := obstacle(held)
		if why == "" {
			return held
		}
		p.motive = fmt.Sprintf("%s is %s", held, why)
	}
	for ip := range c.Pool.All() {
		if obstacle(ip) == "" && !named(v, ip) {
			return ip
		}
	}
	p.fail(core.ReasonPoolExhausted, "every address of the pool %s is in use", c.Pool)
	return netip.Addr{}
}

// named reports whether some Service asks for an address, or has it from elsewhere.
func named(v *view.View, ip netip.Addr) bool {
	for range view.Indexed(v, core.Services, core.NamesAddress(ip.String())) {
		return true
	}
	return false
}

// chooseAnnouncer leaves an address where it is for as long as it can, since a move breaks its connections.
func chooseAnnouncer(p *plan, v *view.View, svc service, ip netip.Addr, nodes []candidate) {
	// If no node is on the address's subnet, a router may still lead it to their link.
	near := preferring(nodes, func(n candidate) bool {
		return slices.ContainsFunc(core.NodeSubnets(n.Object), func(subnet netip.Prefix) bool { return subnet.Contains(ip) })
	})
	able := only(near, func(n candidate) bool { return n.fitness == fit })
	able = preferring(able, func(n candidate) bool { return !n.Object.Spec.Unschedulable })
	former := core.Announcer(svc.Object)
	isFormer := func(n candidate) bool { return n.name() == former }
	if slices.ContainsFunc(able, isFormer) {
		p.announcer = former
		return
	}
	if i := slices.IndexFunc(nodes, isFormer); i >= 0 {
		explainMove(p, nodes[i], slices.ContainsFunc(near, isFormer))
	} else if former != "" {
		p.motive = fmt.Sprintf("node %s is gone", former)
		p.blame(lastNodeDeletion(v, svc))
	}
	switch {
	case len(able) > 0:
		// Each address ranks the nodes in an order of its own, which spreads the addresses over them.
		rank := func(n candidate) []byte { return new(sha256.Sum256([]byte(ip.String() + " " + n.name())))[:] }
		chosen := slices.MinFunc(able, func(a, b candidate) int { return bytes.Compare(rank(a), rank(b)) })
		if p.announcer = chosen.name(); former == "" {
			p.blame(chosen.since)
		}
	case slices.ContainsFunc(near, func(n candidate) bool { return n.fitness == withoutEndpoint }):
		p.fail(core.ReasonNoNode, "no node that could announce %s has a ready endpoint, which externalTrafficPolicy Local needs", ip)
	default:
		p.fail(core.ReasonNoNode, "no node that could announce %s is ready", ip)
	}
}

func explainMove(p *plan, former candidate, near bool) {
	why, since := former.fitness.String(), former.since
	switch {
	case !near:
		why, since = "is not on its subnet", former.Version
	case former.fitness == fit:
		why, since = "is cordoned", former.Marks.Spec
	}
	p.motive = fmt.Sprintf("node %s %s", former.name(), why)
	p.blame(since)
}
