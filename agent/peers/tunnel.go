package peers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	// Tunnel is the VXLAN link. It exists only while some node is reached through it.
	Tunnel = "wake-vxlan"
	// Port is its UDP port.
	Port = 8472
	// Overhead is how many bytes it adds to a packet.
	Overhead = 50

	networkID = 119
)

// tunnel sets up the link for the nodes that are far away, and gives the routes to them.
func (m *mesh) tunnel(ctx context.Context, far []peer) ([]netlink.Route, error) {
	if len(far) == 0 {
		if err := removeTunnel(); err != nil {
			return nil, err
		}
		return nil, m.guard.admit(ctx, nil)
	}
	// The rules come first, so that the port is never open to all. A link that is there already works without them.
	guardErr := m.guard.admit(ctx, far)
	if _, err := netlink.LinkByName(Tunnel); err != nil && guardErr != nil {
		return nil, guardErr
	}
	link, err := m.openTunnel()
	if err != nil {
		return nil, fmt.Errorf("cannot set up the VXLAN link %s on UDP port %d: %w", Tunnel, Port, err)
	}
	var routes []netlink.Route
	var addresses, destinations []netlink.Neigh
	for _, p := range far {
		end := gateway(p.pods)
		routes = append(routes, m.route(p, link, end))
		entry := netlink.Neigh{LinkIndex: link, State: netlink.NUD_PERMANENT, HardwareAddr: hardwareAddress(end), IP: end.AsSlice()}
		addresses = append(addresses, entry)
		entry.Family, entry.Flags, entry.IP = unix.AF_BRIDGE, netlink.NTF_SELF, p.ip.AsSlice()
		destinations = append(destinations, entry)
	}
	return routes, errors.Join(guardErr, setNeighbours(link, unix.AF_BRIDGE, destinations), setNeighbours(link, unix.AF_INET, addresses))
}

// openTunnel keeps a link that an earlier run made, unless the node's address or range has changed since.
func (m *mesh) openTunnel() (index int, err error) {
	end := gateway(m.NodeCIDR)
	want := &netlink.Vxlan{LinkAttrs: netlink.NewLinkAttrs(), VxlanId: networkID, Port: Port, UDPCSum: true}
	want.Name, want.MTU, want.HardwareAddr = Tunnel, m.MTU, hardwareAddress(end)
	if ways, err := netlink.RouteGet(m.IP.AsSlice()); err == nil && len(ways) > 0 && ways[0].Type == unix.RTN_LOCAL {
		want.SrcAddr = m.IP.AsSlice() // otherwise the address is a NAT's, which packets get on their way out
	}
	link, _ := netlink.LinkByName(Tunnel) // if it cannot be read, adding it says why
	have, exists := link.(*netlink.Vxlan)
	if !exists || have.MTU != want.MTU || !have.SrcAddr.Equal(want.SrcAddr) || !slices.Equal(have.HardwareAddr, want.HardwareAddr) {
		if err := errors.Join(removeTunnel(), netlink.LinkAdd(want)); err != nil {
			return 0, err
		}
		have = want
	}
	address := &netlink.Addr{IPNet: netlink.NewIPNet(end.AsSlice())}
	return have.Index, errors.Join(netlink.AddrReplace(have, address), netlink.LinkSetUp(have))
}

// setNeighbours makes a link's ARP entries, or its VXLAN destinations, be exactly these.
func setNeighbours(link, family int, wanted []netlink.Neigh) error {
	present, err := netlink.NeighList(link, family)
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return fmt.Errorf("cannot list the neighbours of %s: %w", Tunnel, err)
	}
	pair := func(n netlink.Neigh) string { return n.IP.String() + " " + n.HardwareAddr.String() }
	missing := map[string]netlink.Neigh{}
	for _, n := range wanted {
		missing[pair(n)] = n
	}
	var problems []error
	for _, n := range present {
		if _, right := missing[pair(n)]; right {
			delete(missing, pair(n))
		} else if n.State&netlink.NUD_PERMANENT != 0 {
			problems = append(problems, netlink.NeighDel(&n))
		}
	}
	for _, n := range missing {
		problems = append(problems, netlink.NeighSet(&n))
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("cannot set the neighbours of %s: %w", Tunnel, err)
	}
	return nil
}

// hardwareAddress starts with a byte that marks it as locally administered.
func hardwareAddress(end netip.Addr) net.HardwareAddr {
	return append(net.HardwareAddr{0x02, 0x76}, end.AsSlice()...)
}

func removeTunnel() error {
	link, err := netlink.LinkByName(Tunnel)
	if _, absent := errors.AsType[netlink.LinkNotFoundError](err); absent || err == nil && link.Type() != "vxlan" {
		return nil
	}
	if err == nil {
		err = netlink.LinkDel(link)
	}
	if err != nil {
		return fmt.Errorf("cannot remove the link %s: %w", Tunnel, err)
	}
	return nil
}
