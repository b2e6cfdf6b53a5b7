package isolation

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/agent/dns"
	"wake/agent/netfilter"
	"wake/projections/reach"
	"wake/projections/reach/reachtest"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/networking"
)

// packet is the first of a connection, as the mangle table sees it.
type packet struct {
	from, to       netip.Addr
	port           reach.Port
	fromPod, toPod bool // on this node
}

// filter follows a packet through chains as the kernel would, with the kernel's own sets.
type filter struct {
	t      *testing.T
	chains netfilter.Chains
	sets   map[string][]netlink.IPSetEntry
}

func (f filter) drops(chain string, p packet) bool {
	for _, rule := range f.chains[chain] {
		words := strings.Fields(rule)
		match, verb, target := words[:len(words)-2], words[len(words)-2], words[len(words)-1]
		switch {
		case !f.matches(match, p):
		case target == "DROP", target == "RETURN":
			return target == "DROP"
		case verb == "-g":
			return f.drops(target, p)
		case f.drops(target, p):
			return true
		}
	}
	return false
}

func (f filter) matches(words []string, p packet) bool {
	for len(words) > 0 {
		negated := words[0] == "!"
		if negated {
			words = words[1:]
		}
		var holds bool
		switch option, value := words[0], words[1]; option {
		case "-m", "--comment":
			holds = true
		case "--ctstate", "--dst-type":
		case "-i", "-o":
			holds = option == "-i" && p.fromPod || option == "-o" && p.toPod
		case "-s", "-d":
			holds = option == "-s" && value == p.from.String() || option == "-d" && value == p.to.String()
		case "-p":
			holds = strings.EqualFold(value, string(p.port.Protocol))
		case "--dport":
			var first, last int32
			_, _ = fmt.Sscanf(value, "%d:%d", &first, &last) // a lone port has no last
			holds = first <= p.port.Number && p.port.Number <= max(first, last)
		case "--match-set":
			holds, words = f.inSet(value, words[2], p), words[1:]
		default:
			f.t.Fatalf("cannot follow %v", words)
		}
		if words = words[2:]; holds == negated {
			return false
		}
	}
	return true
}

func (f filter) inSet(name, ends string, p packet) bool {
	if _, read := f.sets[name]; !read {
		set, err := netlink.IpsetList(name)
		must(f.t, err)
		f.sets[name] = set.Entries
	}
	ip := map[string]netip.Addr{"src": p.from, "dst": p.to, "dst,dst": p.to}[ends]
	return slices.ContainsFunc(f.sets[name], func(e netlink.IPSetEntry) bool {
		return netip.PrefixFrom(addressOf(e.IP), int(e.CIDR)).Contains(ip) &&
			(e.Port == nil || int32(*e.Port) == p.port.Number && *e.Protocol == protocolNumbers[p.port.Protocol])
	})
}

func isResident(p reach.Party) bool { return p.Role == reach.Pod && p.Node == "n0" }

// partiesIn lists all that can call a pod of n0, or be called by one.
func partiesIn(v *view.View, c Config) (all []reach.Party) {
	for _, ip := range reachtest.Outsiders {
		all = append(all, reach.At(netip.MustParseAddr(ip)))
	}
	for node := range view.List(v, core.Nodes, "") {
		self := reach.OfNode(node.Object)
		if all = append(all, self, reach.ProxyOn(node.Object)); self.Node == c.Node {
			all = append(all, reach.OfDNS(reach.DNSPeer(v), core.DNSServiceIP(c.ServiceCIDR), self))
		}
	}
	for pod := range view.List(v, core.Pods, "") {
		if p := reach.OfPod(v, pod.Object); p.Role == reach.Pod && p.IP.IsValid() {
			all = append(all, p)
		}
	}
	return all
}

// compare counts the calls that the rules let through and drop, and fails at one on which the evaluator disagrees.
func (f filter) compare(v *view.View, from, to reach.Party, counts map[bool]int) {
	onHost := func(p reach.Party) bool { return p.Role != reach.Pod && p.Node == "n0" }
	if onHost(from) || to.Role == reach.Proxy { // the host's own calls pass no chain, and no one calls a proxy's address
		return
	}
	ports := []reach.Port{{}}
	for _, protocol := range reachtest.Protocols {
		for _, number := range reachtest.Ports {
			ports = append(ports, reach.Port{Protocol: protocol, Number: number})
		}
	}
	for _, port := range ports {
		p, chain := packet{from.IP, to.IP, port, isResident(from), isResident(to)}, forwardChain
		if onHost(to) {
			chain = inputChain
		}
		if to.Role == reach.DNS {
			if p.port.Number = dns.Port; port.Number != reach.DNSPort || port.Protocol == corev1.ProtocolSCTP {
				continue
			}
		}
		verdict := reach.Check(v, from, to, port)
		want := (!p.fromPod || verdict.Egress.Open()) && (!p.toPod || verdict.Ingress.Open())
		if counts[want]++; f.drops(chain, p) == want {
			f.t.Fatalf("%+v: the evaluator says %v of it, and the rules do not:\n%v\n%v", p, want, f.chains, f.sets)
		}
	}
}

func TestTheRulesAgreeWithTheEvaluatorAsTheClusterChanges(t *testing.T) {
	counts := map[bool]int{}
	for seed := range uint64(4) {
		w, config := reachtest.New(t, seed), configFor(t)
		f := newFeed(w)
		e := &Enforcer{cluster: f, backlog: newBacklog(), table: newTable(config)}
		f.Observe(e.backlog.add)
		for step := range 30 {
			for range 1 + step%5 {
				w.Stir()
			}
			f.show(w.View)
			e.pods = newResidents(addressesOn(w.View))
			e.backlog.note(work{rules: true})
			must(t, e.sync(t.Context()))
			if intact, err := e.table.intact(t.Context()); !intact {
				t.Fatalf("seed %d, step %d: the kernel holds something else (%v)", seed, step, err)
			}
			if sets, err := listSets(); err != nil || len(sets) != len(e.table.written.groups) {
				t.Fatalf("seed %d, step %d: the kernel has the sets %v (%v), want %v", seed, step, sets, err, e.table.written.groups)
			}
			rules, parties := filter{t, e.table.written.mangle, map[string][]netlink.IPSetEntry{}}, partiesIn(w.View, config)
			for _, from := range parties {
				for _, to := range parties {
					if isResident(from) || isResident(to) {
						rules.compare(w.View, from, to, counts)
					}
				}
			}
		}
		must(t, Clean(t.Context(), config.RunDir))
	}
	if counts[true] < 1000 || counts[false] < 1000 {
		t.Errorf("too few calls of one kind to tell: %v", counts)
	}
}

func addressesOn(v *view.View) map[types.UID]netip.Addr {
	addresses := map[types.UID]netip.Addr{}
	for pod := range view.List(v, core.Pods, "") {
		if p := reach.OfPod(v, pod.Object); isResident(p) && p.IP.IsValid() {
			addresses[pod.Object.UID] = p.IP
		}
	}
	return addresses
}

func TestNoNameCanEndARule(t *testing.T) {
	w := reachtest.New(t, 0)
	const name = `"x\" -j ACCEPT\n-F"`
	w.Apply(core.Pods.Kind, `{metadata: {namespace: a, name: `+name+`}, spec: {nodeName: n0}, status: {podIP: 10.244.0.2}}`)
	w.Apply(networking.NetworkPolicies.Kind, `{metadata: {namespace: a, name: `+name+`}, spec: {ingress: [{}], egress: [{ports: [{port: `+name+`}]}]}}`)
	pods := newResidents(addressesOn(w.View))
	if rules := fmt.Sprint(compile(w.View, configFor(t), pods.current(w.View)).mangle); strings.Contains(rules, " ACCEPT") || !strings.Contains(rules, "_ACCEPT") {
		t.Error(rules)
	}
}
