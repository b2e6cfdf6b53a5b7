package peers

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"wake/agent/netfilter"
)

const (
	chainPrefix  = "WAKE-VXLAN-"
	inputChain   = chainPrefix + "INPUT"
	sendersChain = chainPrefix + "SENDERS"
)

var section = netfilter.Section{Table: "filter", Prefix: chainPrefix, Hooks: map[string]string{"INPUT": inputChain}}

// guard opens the tunnel's port to the nodes that use it, whatever the host's policy, and to no one else.
// VXLAN itself would put anyone's packets into the pod network.
type guard struct {
	// current means that iptables is known to hold chains, which are none while there is no tunnel.
	current bool
	chains  netfilter.Chains
}

func (g *guard) admit(ctx context.Context, far []peer) (err error) {
	chains := netfilter.Chains{}
	for _, p := range far {
		chains[sendersChain] = append(chains[sendersChain], fmt.Sprintf("-s %s -j ACCEPT", p.ip))
	}
	if len(far) > 0 {
		chains[inputChain] = []string{fmt.Sprintf("-p udp --dport %d -j %s", Port, sendersChain)}
		chains[sendersChain] = append(chains[sendersChain], "-j DROP")
	}
	switch {
	case g.current && maps.EqualFunc(chains, g.chains, slices.Equal):
	case len(far) == 0:
		err = section.Remove(ctx)
	default:
		err = section.Replace(ctx, chains)
	}
	g.current, g.chains = err == nil, chains
	return err
}

// check has the next admit write the rules again if any is missing.
func (g *guard) check(ctx context.Context) {
	if !g.current || len(g.chains) == 0 {
		return
	}
	if intact, err := section.Intact(ctx, g.chains); err == nil && !intact {
		slog.Warn("another program changed the rules for VXLAN; writing them again")
		g.current = false
	}
}
