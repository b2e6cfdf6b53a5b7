package routing

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// flows maps each UDP address of a Service to the endpoints at which a client may stay.
//
// The rules see only a flow's first packet, and UDP has no last one. So a client that keeps sending would keep
// its endpoint for ever, or the lack of one, unless the kernel is made to forget the flow.
type flows map[netip.AddrPort][]netip.AddrPort

// nodePortFront stands for a port on every address of the node.
func nodePortFront(port uint16) netip.AddrPort {
	return netip.AddrPortFrom(netip.IPv4Unspecified(), port)
}

// rerouted is the addresses that may have flows which lead astray: those that are new, gone, or lost an endpoint.
func rerouted(before, after flows) flows {
	suspects := flows{}
	for front := range before {
		suspects[front] = nil
	}
	for front, backs := range after {
		old := before[front]
		suspects[front] = backs
		if len(old) > 0 && !slices.ContainsFunc(old, func(back netip.AddrPort) bool { return !slices.Contains(backs, back) }) {
			delete(suspects, front)
		}
	}
	return suspects
}

// closed is the same addresses with no endpoints, which makes each of them count as rerouted.
func closed(f flows) flows { return rerouted(f, nil) }

func forgetFlows(allowed flows) error {
	if len(allowed) == 0 {
		return nil
	}
	own, err := netlink.AddrList(nil, netlink.FAMILY_V4)
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return fmt.Errorf("cannot list the node's addresses: %w", err)
	}
	if _, err := netlink.ConntrackDeleteFilters(netlink.ConntrackTable, unix.AF_INET, astray{allowed, own}); err != nil {
		return fmt.Errorf("cannot delete conntrack entries: %w", err)
	}
	return nil
}

// astray selects the UDP flows to a Service that do not end at one of its endpoints.
type astray struct {
	allowed flows
	own     []netlink.Addr
}

// MatchConntrackFlow implements netlink.CustomConntrackFilter.
func (a astray) MatchConntrackFlow(flow *netlink.ConntrackFlow) bool {
	if flow.Forward.Protocol != unix.IPPROTO_UDP {
		return false
	}
	backs, ours := a.allowed[addrPort(flow.Forward.DstIP, flow.Forward.DstPort)]
	if !ours && a.isOwn(flow.Forward.DstIP) {
		backs, ours = a.allowed[nodePortFront(flow.Forward.DstPort)]
	}
	return ours && !slices.Contains(backs, addrPort(flow.Reverse.SrcIP, flow.Reverse.SrcPort))
}

func (a astray) isOwn(ip net.IP) bool {
	return ip.IsLoopback() || slices.ContainsFunc(a.own, func(own netlink.Addr) bool { return own.IP.Equal(ip) })
}

func addrPort(ip net.IP, port uint16) netip.AddrPort {
	address, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(address.Unmap(), port)
}
