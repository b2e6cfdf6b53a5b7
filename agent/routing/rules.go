package routing

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"wake/agent/netfilter"
	"wake/schemas/core"
)

const (
	chainPrefix    = "WAKE-SVC-"
	entryChain     = chainPrefix + "ENTRY"
	addressesChain = chainPrefix + "ADDRESSES"
	nodePortsChain = chainPrefix + "NODEPORTS"
	refuseChain    = chainPrefix + "REFUSE"
	dropChain      = chainPrefix + "DROP"
)

// site is the node for which rules are made.
type site struct {
	Config
	node string
}

func (s site) isRemote(e endpoint) bool { return e.node != "" && e.node != s.node }

// ruleset is the rules of some Services.
type ruleset struct {
	// shared is their rules in the chains that all Services use, where order does not matter.
	shared netfilter.Chains
	own    netfilter.Chains
	flows  flows
}

func newRuleset() ruleset { return ruleset{netfilter.Chains{}, netfilter.Chains{}, flows{}} }

func (r ruleset) merge(other ruleset) {
	for name, rules := range other.shared {
		r.shared[name] = append(r.shared[name], rules...)
	}
	maps.Copy(r.own, other.own)
	for front, backs := range other.flows {
		r.flows[front] = slices.Concat(r.flows[front], backs)
	}
}

func (s site) fixedChains() netfilter.Chains {
	return netfilter.Chains{
		entryChain: {
			fmt.Sprintf("-d %s -j RETURN", core.DNSServiceIP(s.ServiceCIDR)),
			// An endpoint's reply to a client outside the pod network might not pass this node again.
			fmt.Sprintf("! -s %s -d %s %s", s.PodCIDR, s.ServiceCIDR, netfilter.Masquerade.Set()),
			"-j " + addressesChain,
			"-m addrtype --dst-type LOCAL -j " + nodePortsChain,
		},
		addressesChain: nil,
		nodePortsChain: nil,
		refuseChain:    {netfilter.Refuse.Set(), "-j ACCEPT"},
		dropChain:      {netfilter.Drop.Set(), "-j ACCEPT"},
	}
}

// rules is a Service's rules, from its ports alone.
func (s site) rules(ports []port) ruleset {
	r := newRuleset()
	for _, p := range ports {
		portRules{s, p, r}.addAll()
	}
	return r
}

// portRules adds one port's rules to a ruleset. A method that makes a chain returns its name.
type portRules struct {
	site site
	port
	ruleset
}

func (p portRules) addAll() {
	internal := p.pickAny
	if p.internalLocal {
		internal = p.pickLocal
	}
	p.expose(netip.AddrPortFrom(p.clusterIP, p.number), internal())
	for _, ip := range p.externalIPs {
		p.expose(netip.AddrPortFrom(ip, p.number), p.external())
	}
	for _, ip := range p.balancerIPs {
		p.expose(netip.AddrPortFrom(ip, p.number), p.admitSources())
	}
	if p.nodePort != 0 {
		p.expose(nodePortFront(p.nodePort), p.external())
	}
}

// expose sends what arrives for an address and port, or for a node port, to a chain.
func (p portRules) expose(front netip.AddrPort, chain string) {
	in, rule := nodePortsChain, fmt.Sprintf("-p %s --dport %d %s -j %s", p.protocol, front.Port(), netfilter.Comment(p.name), chain)
	if front != nodePortFront(front.Port()) {
		in, rule = addressesChain, fmt.Sprintf("-d %s %s", front.Addr(), rule)
	}
	if !slices.Contains(p.shared[in], rule) {
		p.shared[in] = append(p.shared[in], rule)
	}
	if p.protocol == "udp" {
		p.flows[front] = nil
		for _, e := range p.endpoints {
			p.flows[front] = append(p.flows[front], e.address)
		}
	}
}

func (p portRules) admitSources() string {
	external := p.external()
	if !p.restricted {
		return external
	}
	var rules []string
	for _, source := range p.sources {
		rules = append(rules, fmt.Sprintf("-s %s -j %s", source, external))
		if source.Contains(p.site.NodeIP) {
			rules = append(rules, "-m addrtype --src-type LOCAL -j "+external)
		}
	}
	return p.chain("S", "", append(rules, "-j "+dropChain))
}

// external applies the external traffic policy. Pods and the node itself are not external, whatever address
// they call, so they reach every endpoint.
func (p portRules) external() string {
	anywhere, rules := p.pickAny(), p.fromLoopback()
	if !p.externalLocal {
		return p.chain("X", "", append(rules, netfilter.Masquerade.Set(), "-j "+anywhere))
	}
	return p.chain("X", "", append(rules,
		fmt.Sprintf("-s %s -j %s", p.site.PodCIDR, anywhere),
		"-m addrtype --src-type LOCAL "+netfilter.Masquerade.Set(),
		"-m addrtype --src-type LOCAL -j "+anywhere,
		"-j "+p.pickLocal(),
	))
}

// fromLoopback keeps a call to 127.0.0.1 on this node. To let it leave, the host's own link would have to accept
// loopback addresses, which would open what listens there to the neighbours.
func (p portRules) fromLoopback() []string {
	if !slices.ContainsFunc(p.endpoints, p.site.isRemote) {
		return nil
	}
	const loopback = "-s 127.0.0.0/8 "
	return []string{loopback + netfilter.Masquerade.Set(), loopback + "-j " + p.pick("H", onNode(p.endpoints, p.site.node), refuseChain)}
}

func (p portRules) pickAny() string { return p.pick("A", p.endpoints, refuseChain) }

// pickLocal drops rather than refuses while another node could serve, so that the client's next try may land there.
func (p portRules) pickLocal() string {
	if len(p.endpoints) == 0 {
		return p.pick("L", nil, refuseChain)
	}
	return p.pick("L", onNode(p.endpoints, p.site.node), dropChain)
}

// pick gives every usable endpoint the same chance, unless the client is remembered at one of them.
func (p portRules) pick(role string, endpoints []endpoint, otherwise string) string {
	endpoints = usable(endpoints)
	var remembered, random []string
	last := "-j " + otherwise
	for i, e := range endpoints {
		send := p.sendTo(e)
		if p.affinitySeconds > 0 {
			remembered = append(remembered,
				fmt.Sprintf("-m recent --name %s --rcheck --seconds %d --reap %s", p.chainName("E", e.address.String()), p.affinitySeconds, send))
		}
		if left := len(endpoints) - i; left > 1 {
			random = append(random, fmt.Sprintf("-m statistic --mode random --probability %.10f %s", 1/float64(left), send))
		} else {
			last = send
		}
	}
	return p.chain(role, "", slices.Concat(remembered, random, []string{last}))
}

// sendTo ends a rule that translates to an endpoint. The kernel checks the whole table at each change, so an endpoint
// gets a chain only if it needs one, which few do in a large cluster.
func (p portRules) sendTo(e endpoint) string {
	to, remember := e.address, ""
	if p.affinitySeconds > 0 {
		remember = fmt.Sprintf("-m recent --name %s --set ", p.chainName("E", to.String()))
	}
	translate := fmt.Sprintf("-p %s %s-j DNAT --to-destination %s", p.protocol, remember, to)
	if remember == "" && p.site.isRemote(e) {
		return translate
	}
	// A pod that is sent to itself would answer itself directly, from the wrong address.
	return "-j " + p.chain("E", to.String(), []string{fmt.Sprintf("-s %s %s", to.Addr(), netfilter.Masquerade.Set()), translate})
}

func (p portRules) chain(role, detail string, rules []string) string {
	name := p.chainName(role, detail)
	p.own[name] = rules
	return name
}

// chainName fits the 28 characters that iptables allows, and stays the same while what it names exists.
func (p portRules) chainName(role, detail string) string {
	digest := sha256.Sum256([]byte(p.name + " " + p.protocol + " " + detail))
	return chainPrefix + role + "-" + base32.StdEncoding.EncodeToString(digest[:10])
}
