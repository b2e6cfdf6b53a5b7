package podnet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"wake/agent/dns"
	"wake/agent/netfilter"
	"wake/schemas/core"
)

const (
	chainPrefix      = "WAKE-NET-"
	inputChain       = chainPrefix + "INPUT"
	forwardChain     = chainPrefix + "FORWARD"
	outputChain      = chainPrefix + "OUTPUT"
	unservedChain    = chainPrefix + "UNSERVED"
	rejectChain      = chainPrefix + "REJECT"
	dnsChain         = chainPrefix + "DNS"
	markChain        = chainPrefix + "MARK"
	postroutingChain = chainPrefix + "POSTROUTING"
)

var (
	filterSection = netfilter.Section{Table: "filter", Prefix: chainPrefix, Hooks: map[string]string{
		"INPUT": inputChain, "FORWARD": forwardChain, "OUTPUT": outputChain,
	}}
	natSection = netfilter.Section{Table: "nat", Prefix: chainPrefix, Hooks: map[string]string{
		"PREROUTING": dnsChain, "OUTPUT": dnsChain, "POSTROUTING": postroutingChain,
	}}
)

// firewall is the rules that depend on no object of the cluster.
type firewall []struct {
	section netfilter.Section
	chains  netfilter.Chains
}

func firewallFor(c Config) firewall {
	return firewall{{filterSection, filterChains(c)}, {natSection, natChains(c)}}
}

// filterChains let through, whatever the host's policy, what pods send on, and what Wake's rules sent to them.
// On the host itself they open only what a Service or cluster DNS leads to.
func filterChains(c Config) netfilter.Chains {
	const (
		fromPods = "-i " + Bridge
		toPods   = "-o " + Bridge
		expected = "-m conntrack --ctstate RELATED,ESTABLISHED,DNAT"
		isNew    = "-m conntrack --ctstate NEW"
	)
	dnsIP := core.DNSServiceIP(c.ServiceCIDR)
	return netfilter.Chains{
		inputChain: {
			isNew + " -j " + unservedChain,
			fromPods + " " + expected + " -j ACCEPT",
			fromPods + " -d 127.0.0.0/8 -j DROP", // route_localnet would let pods reach what listens on loopback
			fmt.Sprintf("! -i lo -d %s -j DROP", dnsIP),
		},
		forwardChain: {
			isNew + " -j " + unservedChain,
			// A packet that conntrack disowns is not translated, and the reset that answers it would end a live connection.
			fromPods + " -m conntrack --ctstate INVALID -j DROP",
			fromPods + " -j ACCEPT",
			toPods + " " + expected + " -j ACCEPT",
			fmt.Sprintf("%s -s %s -j ACCEPT", toPods, c.PodCIDR),
			netfilter.Masquerade.Match() + " -j ACCEPT",
		},
		outputChain: {isNew + " -j " + unservedChain},
		unservedChain: {
			netfilter.Drop.Match() + " -j DROP",
			netfilter.Refuse.Match() + " -j " + rejectChain,
			fmt.Sprintf("-d %s -j RETURN", dnsIP),
			fmt.Sprintf("-d %s -j %s", c.ServiceCIDR, rejectChain), // no Service translated it
		},
		// The kernel limits the rate of ICMP errors but not of resets, so a client that retries quickly is never left waiting.
		rejectChain: {"-p tcp -j REJECT --reject-with tcp-reset", "-j REJECT"},
	}
}

func natChains(c Config) netfilter.Chains {
	const masquerade = "-j MASQUERADE --random-fully" // or two connections may race for one source port
	// Another node's pods are called from inside the pod network, so that their answers come back the same way.
	toPeer, fromGateway := fmt.Sprintf("-d %s ! -o %s", c.PodCIDR, Bridge), fmt.Sprintf("-j SNAT --to-source %s --random-fully", c.gateway())
	toDNS := func(protocol string) string {
		ip := core.DNSServiceIP(c.ServiceCIDR)
		return fmt.Sprintf("-d %s -p %s --dport 53 -j DNAT --to-destination %s:%d", ip, protocol, ip, dns.Port)
	}
	return netfilter.Chains{
		dnsChain:  {toDNS("udp"), toDNS("tcp")},
		markChain: {netfilter.Masquerade.Set()},
		postroutingChain: {
			fmt.Sprintf("-d %s -j RETURN", c.ServiceCIDR),
			fmt.Sprintf("%s %s %s", toPeer, netfilter.Masquerade.Match(), fromGateway),
			fmt.Sprintf("! -s %s %s %s", c.PodCIDR, toPeer, fromGateway),
			netfilter.Masquerade.Match() + " " + masquerade,
			fmt.Sprintf("-s %s ! -d %s ! -o %s %s", c.NodeCIDR, c.PodCIDR, Bridge, masquerade),
		},
	}
}

func (f firewall) install(ctx context.Context) error {
	for _, part := range f {
		if err := part.section.Replace(ctx, part.chains); err != nil {
			return err
		}
	}
	return nil
}

func (f firewall) intact(ctx context.Context) (bool, error) {
	for _, part := range f {
		if intact, err := part.section.Intact(ctx, part.chains); !intact {
			return false, err
		}
	}
	return true, nil
}

// keep repairs the rules now and then, until ctx ends.
func (n *Network) keep(ctx context.Context) {
	ticker := time.NewTicker(netfilter.CheckInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if err := n.repair(ctx); err != nil && ctx.Err() == nil {
				slog.Warn("cannot keep the pod network's rules", "error", err)
			}
		}
	}
}

// repair writes the rules if any is missing. Whatever removed them will have removed the host ports too.
func (n *Network) repair(ctx context.Context) error {
	n.changing.RLock()
	rules := firewallFor(n.config)
	n.changing.RUnlock()
	if intact, err := rules.intact(ctx); intact || err != nil {
		return err
	}
	slog.Warn("another program changed the pod network's rules; writing them again")
	n.changing.Lock()
	defer n.changing.Unlock()
	if err := firewallFor(n.config).install(ctx); err != nil {
		return err
	}
	return n.attachments.reopenHostPorts(ctx)
}

func removeFirewall(ctx context.Context) error {
	return errors.Join(filterSection.Remove(ctx), natSection.Remove(ctx))
}
