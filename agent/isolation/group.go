package isolation

import (
	"encoding/binary"
	"encoding/json"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"wake/projections/reach"
	"wake/projections/view"
	"wake/schemas/core"
)

// group says who belongs in a set.
type group struct {
	// Proxies is the group of every node's proxy, and has no other field.
	Proxies bool
	// Namespace and Peers are those of a rule.
	Namespace string
	Peers     []networkingv1.NetworkPolicyPeer
	// Ports, if there are any, are names. The members are then each peer's ports that have those names.
	Ports []networkingv1.NetworkPolicyPort
}

// member is an entry of a set.
type member struct {
	addresses netip.Prefix
	port      reach.Port
}

func only(ip netip.Addr) netip.Prefix { return netip.PrefixFrom(ip, ip.BitLen()) }

func (g group) name() string {
	meaning, _ := json.Marshal(g) // it came from JSON
	return nameFor("S", string(meaning))
}

// fixed lists the members that depend on no pod.
func (g group) fixed(v *view.View) (members []member) {
	if len(g.Ports) > 0 {
		return nil
	}
	var blocks []reach.Block
	for _, peer := range g.Peers {
		if block := reach.BlockOf(peer.IPBlock); block.Range.IsValid() {
			blocks = append(blocks, block)
			for _, part := range subtract(block.Range, block.Except) {
				members = append(members, member{addresses: part})
			}
		}
	}
	for node := range view.List(v, core.Nodes, "") {
		if ip := g.addressAt(node.Object, blocks); ip.Is4() {
			members = append(members, member{addresses: only(ip)})
		}
	}
	return members
}

// addressAt gives the address in a node's pod range that belongs in the set on that node's account, if any does.
func (g group) addressAt(node *corev1.Node, blocks []reach.Block) netip.Addr {
	if g.Proxies {
		return reach.ProxyOn(node).IP
	}
	if p := reach.OfNode(node); slices.ContainsFunc(blocks, func(b reach.Block) bool { return b.Holds(p.Alias) }) {
		return p.IP
	}
	return netip.Addr{}
}

// of lists the members that a pod brings.
func (g group) of(pod reach.Party) (members []member) {
	switch {
	case !pod.IP.Is4():
	case len(g.Ports) == 0 && reach.Selects(g.Namespace, g.Peers, pod):
		return []member{{addresses: only(pod.IP)}}
	case len(g.Ports) > 0 && reach.Admits(g.Namespace, g.Peers, pod):
		for _, s := range reach.Spans(g.Ports, pod) {
			members = append(members, member{only(pod.IP), reach.Port{Protocol: s.Protocol, Number: s.First}})
		}
	}
	return members
}

// subtract covers what is left of a range without some others. It never gives 0.0.0.0/0, which a set cannot hold.
func subtract(whole netip.Prefix, holes []netip.Prefix) []netip.Prefix {
	holes = slices.DeleteFunc(slices.Clone(holes), func(hole netip.Prefix) bool { return !hole.Overlaps(whole) })
	switch {
	case slices.ContainsFunc(holes, func(hole netip.Prefix) bool { return hole.Bits() <= whole.Bits() }):
		return nil
	case len(holes) == 0 && whole.Bits() > 0:
		return []netip.Prefix{whole}
	}
	bits, upper := whole.Bits()+1, whole.Addr().As4()
	binary.BigEndian.PutUint32(upper[:], binary.BigEndian.Uint32(upper[:])|1<<(whole.Addr().BitLen()-bits))
	return append(subtract(netip.PrefixFrom(whole.Addr(), bits), holes), subtract(netip.PrefixFrom(netip.AddrFrom4(upper), bits), holes)...)
}

// roster is a group's members, each with the number of its reasons: two pods' statuses may show one address for a while.
type roster struct {
	group
	members map[member]int
}

// count adds a reason for each member, or takes one away, and lists those that came or went.
func (r roster) count(members []member, by int) (changed []member) {
	for _, m := range members {
		before := r.members[m]
		if r.members[m] += by; r.members[m] == 0 {
			delete(r.members, m)
		}
		if before == 0 || before+by == 0 {
			changed = append(changed, m)
		}
	}
	return changed
}
