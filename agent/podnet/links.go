package podnet

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"wake/agent/peers"
	"wake/schemas/core"
)

const (
	// Bridge joins the node's pods.
	Bridge = "wake0"
	// ServiceLink has the DNS address and the route to the Service range. Without a route, a host that has no
	// default one would turn such packets away before any rule saw them; with a route to the bridge, it would
	// answer pods with ICMP redirects. Nothing is ever sent on it.
	ServiceLink = "wake-services"
	// anchorPort is the other end of ServiceLink. It keeps the bridge's carrier on while there is no pod: the
	// kernel may take a second to notice that a carrier is back, and the first pod would wait for that.
	anchorPort = "wake-anchor"

	ethernetMTU = 1500
)

func setUpLinks(c Config) (netlink.Link, error) {
	// A pod keeps its MTU for life, and a node on another subnet may join at any time.
	mtu := mtuOf(c.NodeIP) - peers.Overhead
	bridge, err := ensureLink(&netlink.Bridge{LinkAttrs: attributes(Bridge, mtu, hardwareAddress(c.gateway()))})
	if err != nil {
		return nil, err
	}
	dnsIP := core.DNSServiceIP(c.ServiceCIDR)
	pair := netlink.NewVeth(attributes(ServiceLink, mtu, hardwareAddress(dnsIP)))
	pair.PeerName = anchorPort
	services, err := ensureLink(pair)
	if err != nil {
		return nil, err
	}
	anchor, err := netlink.LinkByName(anchorPort)
	if err != nil {
		return nil, fmt.Errorf("cannot find the link %s: %w", anchorPort, err)
	}
	err = errors.Join(
		netlink.LinkSetAlias(bridge, c.Dir), netlink.LinkSetMTU(bridge, mtu),
		netlink.LinkSetARPOff(services), // it hears the pods' broadcasts, and must not answer for the host
		netlink.LinkSetMaster(anchor, bridge),
		netlink.LinkSetUp(anchor), netlink.LinkSetUp(services), netlink.LinkSetUp(bridge),
		setOnlyAddress(bridge, netip.PrefixFrom(c.gateway(), c.NodeCIDR.Bits()), unix.RT_SCOPE_UNIVERSE),
		setOnlyAddress(services, netip.PrefixFrom(dnsIP, dnsIP.BitLen()), unix.RT_SCOPE_HOST),
		netlink.RouteReplace(&netlink.Route{
			LinkIndex: services.Attrs().Index, Dst: ipNet(c.ServiceCIDR.Masked()), Src: c.gateway().AsSlice(), Scope: netlink.SCOPE_LINK,
		}),
	)
	if err != nil {
		return nil, fmt.Errorf("cannot set up the links %s and %s: %w", Bridge, ServiceLink, err)
	}
	bridge.Attrs().MTU = mtu
	return bridge, nil
}

func attributes(name string, mtu int, address net.HardwareAddr) netlink.LinkAttrs {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MTU, attrs.HardwareAddr = name, mtu, address
	return attrs
}

func ensureLink(want netlink.Link) (netlink.Link, error) {
	name := want.Attrs().Name
	if err := netlink.LinkAdd(want); err != nil && !errors.Is(err, unix.EEXIST) {
		return nil, fmt.Errorf("cannot make the %s link %s: %w", want.Type(), name, err)
	}
	link, err := netlink.LinkByName(name)
	if err != nil {
		return nil, fmt.Errorf("cannot find the link %s: %w", name, err)
	}
	if link.Type() != want.Type() {
		return nil, fmt.Errorf("the link %s is a %s, and Wake needs its name for a %s; rename it", name, link.Type(), want.Type())
	}
	return link, nil
}

func setOnlyAddress(link netlink.Link, address netip.Prefix, scope int) error {
	present, err := netlink.AddrList(link, netlink.FAMILY_V4)
	if err != nil {
		return err
	}
	for _, old := range present {
		if old.IPNet.String() != address.String() {
			if err := netlink.AddrDel(link, &old); err != nil {
				return err
			}
		}
	}
	return netlink.AddrReplace(link, &netlink.Addr{IPNet: ipNet(address), Scope: scope})
}

// mtuOf is the MTU of the link that has the node's address, by which pods' packets will leave.
func mtuOf(nodeIP netip.Addr) int {
	addresses, _ := netlink.AddrList(nil, netlink.FAMILY_V4)
	for _, address := range addresses {
		if !address.IP.Equal(nodeIP.AsSlice()) {
			continue
		}
		if link, err := netlink.LinkByIndex(address.LinkIndex); err == nil && link.Attrs().Flags&net.FlagLoopback == 0 {
			return link.Attrs().MTU
		}
	}
	return ethernetMTU
}

// hardwareAddress follows from the IP address, so an ARP entry stays true when the address passes to another
// pod. The first byte marks it as locally administered.
func hardwareAddress(ip netip.Addr) net.HardwareAddr {
	return append(net.HardwareAddr{0x02, 0x77}, ip.AsSlice()...)
}

func ipNet(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}

// otherOwner is the directory of the Wake whose pods are on the bridge, unless that is dir or there are none.
func otherOwner(dir string) string {
	bridge, err := netlink.LinkByName(Bridge)
	if err != nil || bridge.Attrs().Alias == dir {
		return ""
	}
	links, _ := netlink.LinkList()
	for _, link := range links {
		if link.Attrs().MasterIndex == bridge.Attrs().Index && link.Attrs().Name != anchorPort {
			return bridge.Attrs().Alias
		}
	}
	return ""
}

// removeLinks deletes the bridge and its ports. A veth takes its other end with it.
func removeLinks() error {
	links, err := netlink.LinkList()
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return fmt.Errorf("cannot list links: %w", err)
	}
	bridgeIndex := -1
	if bridge, err := netlink.LinkByName(Bridge); err == nil {
		bridgeIndex = bridge.Attrs().Index
	}
	for _, link := range links {
		attrs := link.Attrs()
		ours := link.Type() == "veth" && (attrs.MasterIndex == bridgeIndex || attrs.Name == ServiceLink) ||
			link.Type() == "bridge" && attrs.Index == bridgeIndex
		if !ours {
			continue
		}
		if err := netlink.LinkDel(link); err != nil && !errors.Is(err, unix.ENODEV) {
			return fmt.Errorf("cannot remove the link %s: %w", attrs.Name, err)
		}
	}
	return nil
}
