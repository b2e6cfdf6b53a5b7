package isolation

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/sets"
)

// forgetFlows keeps the next pod at an address from passing for a party to the last one's connections, which no rule sees.
// Vacated are this node's own addresses, and left are those of peers that a set no longer has.
func forgetFlows(vacated, left []netip.Addr) error {
	if len(vacated)+len(left) == 0 {
		return nil
	}
	if _, err := netlink.ConntrackDeleteFilters(netlink.ConntrackTable, unix.AF_INET, inherited{sets.New(vacated...), sets.New(left...)}); err != nil {
		return fmt.Errorf("cannot delete conntrack entries: %w", err)
	}
	return nil
}

// inherited selects the flows that an address's next holder could take up.
type inherited struct{ vacated, left sets.Set[netip.Addr] }

// MatchConntrackFlow implements netlink.CustomConntrackFilter. A peer that left a set may live on, and be allowed by
// another rule. So of its flows only those go that its next packet would restore: UDP that it began, and that no rule translates.
func (i inherited) MatchConntrackFlow(flow *netlink.ConntrackFlow) bool {
	caller, called := addressOf(flow.Forward.SrcIP), addressOf(flow.Reverse.SrcIP)
	plain := flow.Forward.DstIP.Equal(flow.Reverse.SrcIP) && flow.Forward.SrcIP.Equal(flow.Reverse.DstIP)
	return i.vacated.HasAny(caller, called) || flow.Forward.Protocol == unix.IPPROTO_UDP && plain && i.left.Has(caller)
}

func addressOf(ip net.IP) netip.Addr {
	address, _ := netip.AddrFromSlice(ip)
	return address.Unmap()
}
