package isolation

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"wake/agent/dns"
	"wake/agent/netfilter"
	"wake/agent/podnet"
	"wake/projections/reach"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/networking"
	"wake/schemas/nodelink"
)

const (
	prefix       = "WAKE-POL-" // of chains and of sets
	forwardChain = prefix + "FORWARD"
	inputChain   = prefix + "INPUT"
	egressChain  = prefix + "EGRESS"
	ingressChain = prefix + "INGRESS"
	proxyChain   = prefix + "PROXY"

	allow, deny = "-j RETURN", "-j DROP"
)

// protocols has the only words for them that reach a rule.
var protocols = map[corev1.Protocol]string{corev1.ProtocolTCP: "tcp", corev1.ProtocolUDP: "udp", corev1.ProtocolSCTP: "sctp"}

// ruleset is all that a node's kernel should hold, but for the members of the sets.
type ruleset struct {
	mangle, nat netfilter.Chains
	groups      map[string]group // by the set's name
}

// compiler turns a view into a ruleset.
type compiler struct {
	ruleset
	v   *view.View
	dns reach.Party
}

func compile(v *view.View, config Config, pods []*resident) ruleset {
	c := compiler{v: v, ruleset: ruleset{netfilter.Chains{}, netfilter.Chains{}, map[string]group{}}}
	if !reach.InUse(v) {
		return c.ruleset
	}
	var self reach.Party
	if node, ok := view.Get(v, core.Nodes, "", config.Node); ok {
		self = reach.OfNode(node.Object)
		if proxy := reach.ProxyOn(node.Object).IP; proxy.Is4() {
			c.nat[proxyChain] = []string{fmt.Sprintf("-d %s ! -o %s -m mark --mark %#[3]x/%#[3]x -j SNAT --to-source %s --random-fully",
				config.PodCIDR, podnet.Bridge, netfilter.ProxyMark, proxy)}
		}
	}
	peer := reach.DNSPeer(v)
	if fed, ok := view.Get(v, nodelink.Peers, nodelink.DNSPeer.Namespace, nodelink.DNSPeer.Name); ok {
		peer = *fed.Object // which has its namespace's labels
	}
	c.dns = reach.OfDNS(peer, core.DNSServiceIP(config.ServiceCIDR), self)

	var egress, ingress []string
	for _, r := range pods {
		egress = append(egress, c.dispatch(r, reach.Egress, "-s %s ! -d %[1]s")...)
		ingress = append(ingress, c.dispatch(r, reach.Ingress, "! -s %s -d %[1]s")...)
	}
	if len(ingress) > 0 { // the bridge would bring these to isolated pods too
		ingress = append(ingress, "-m addrtype --dst-type BROADCAST,MULTICAST "+deny)
	}
	if len(egress)+len(ingress) > 0 {
		const replies = "-m conntrack --ctstate RELATED,ESTABLISHED " + allow
		fromPods, toPods := "-i "+podnet.Bridge+" -j "+egressChain, "-o "+podnet.Bridge+" -j "+ingressChain
		c.mangle[forwardChain], c.mangle[inputChain] = []string{replies, fromPods, toPods}, []string{replies, fromPods}
		c.mangle[egressChain], c.mangle[ingressChain] = egress, ingress
	}
	return c.ruleset
}

// dispatch gives the rule that leads to a pod's chain, if it is isolated. It goes there rather than jumps,
// so that a packet which the chain allows meets no other pod's rule.
func (c compiler) dispatch(r *resident, direction networkingv1.PolicyType, matchFormat string) []string {
	match := fmt.Sprintf(matchFormat, r.address)
	if r.pod == nil { // it is about to be stopped, and nothing says any more what it may do
		return []string{match + " " + deny}
	}
	pod := reach.OfPod(c.v, r.pod)
	policies := reach.Isolating(c.v, pod, direction)
	if len(policies) == 0 {
		return nil
	}
	rules := c.exceptions(pod, direction)
	for _, policy := range policies {
		for _, rule := range networking.PolicyRules(policy.Object, direction) {
			for _, match := range c.matches(pod, direction, rule) {
				rules = append(rules, strings.TrimSpace(match+" "+netfilter.Comment(pod.Namespace+"/"+policy.Subject.Name)+" "+allow))
			}
		}
	}
	rules = append(rules, deny)
	chain := nameFor(string(direction[:1]), strings.Join(rules, "\n"))
	c.mangle[chain] = rules
	return []string{fmt.Sprintf("%s %s -g %s", match, netfilter.Comment(pod.Namespace+"/"+pod.Name), chain)}
}

// exceptions are the rules for what Wake has in place of pods: its proxy, and cluster DNS.
func (c compiler) exceptions(pod reach.Party, direction networkingv1.PolicyType) (rules []string) {
	if direction == reach.Ingress {
		return []string{c.set(group{Proxies: true}, "src") + " " + allow}
	}
	for _, protocol := range []corev1.Protocol{corev1.ProtocolUDP, corev1.ProtocolTCP} {
		if reach.Check(c.v, pod, c.dns, reach.Port{Protocol: protocol, Number: reach.DNSPort}).Allowed() {
			rules = append(rules, fmt.Sprintf("-d %s -p %s --dport %d %s", c.dns.IP, protocols[protocol], dns.Port, allow))
		}
	}
	return append(rules, fmt.Sprintf("-d %s %s", c.dns.IP, deny))
}

// matches gives one for each port of a rule, however many peers it has.
func (c compiler) matches(pod reach.Party, direction networkingv1.PolicyType, rule networking.PolicyRule) (matches []string) {
	called, end := pod, "src"
	if direction == reach.Egress {
		called, end = reach.Party{}, "dst"
		if named := reach.Named(rule.Ports); len(named) > 0 {
			matches = append(matches, c.set(group{Namespace: pod.Namespace, Peers: rule.Peers, Ports: named}, "dst,dst"))
		}
	}
	spans, peers := reach.Spans(rule.Ports, called), ""
	if len(rule.Peers) > 0 && (len(spans) > 0 || len(rule.Ports) == 0) {
		peers = c.set(group{Namespace: pod.Namespace, Peers: rule.Peers}, end)
	}
	if len(rule.Ports) == 0 {
		return []string{peers}
	}
	for _, s := range slices.Compact(spans) {
		matches = append(matches, fmt.Sprintf("-p %s --dport %d:%d %s", protocols[s.Protocol], s.First, s.Last, peers))
	}
	return matches
}

func (c compiler) set(g group, ends string) string {
	name := g.name()
	c.groups[name] = g
	return "-m set --match-set " + name + " " + ends
}

// nameFor fits the 28 characters that iptables allows a chain.
func nameFor(role, meaning string) string {
	digest := sha256.Sum256([]byte(meaning))
	return prefix + role + "-" + base32.StdEncoding.EncodeToString(digest[:10])
}
