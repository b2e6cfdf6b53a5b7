package host

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"

	"wake/agent/peers"
	"wake/agent/podnet"
)

// route is one IPv4 route of the main table, other than those to other nodes' pods.
type route struct {
	to     netip.Prefix
	link   string
	source net.IP // the address that the route prefers to send from, or nil
	metric int
}

// isDefault also holds for the two halves with which a VPN overrides the default route.
func (r route) isDefault() bool { return r.to.Bits() <= 1 }

func isWakes(link string) bool {
	return link == podnet.Bridge || link == podnet.ServiceLink || link == peers.Tunnel
}

func listRoutes() ([]route, error) {
	found, err := netlink.RouteList(nil, netlink.FAMILY_V4)
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return nil, fmt.Errorf("cannot list the machine's routes: %w", err)
	}
	var routes []route
	for _, r := range found {
		if r.Protocol == peers.RouteProtocol {
			continue
		}
		next := route{to: netip.PrefixFrom(netip.IPv4Unspecified(), 0), source: r.Src, metric: r.Priority}
		if to, err := netip.ParsePrefix(r.Dst.String()); err == nil {
			next.to = to
		}
		if len(r.MultiPath) > 0 {
			r.LinkIndex = r.MultiPath[0].LinkIndex
		}
		if link, err := netlink.LinkByIndex(r.LinkIndex); err == nil {
			next.link = link.Attrs().Name
		}
		routes = append(routes, next)
	}
	return routes, nil
}

// overlaps finds the networks that the cluster's ranges would hide from this machine, or from each other.
func overlaps(needs Needs) []string {
	routes, err := listRoutes()
	if err != nil {
		return []string{err.Error()}
	}
	var problems []string
	if needs.PodCIDR.Overlaps(needs.ServiceCIDR) {
		problems = append(problems, fmt.Sprintf("--pod-cidr %s overlaps --service-cidr %s; choose ranges that are apart", needs.PodCIDR, needs.ServiceCIDR))
	}
	check := func(flag string, cidr netip.Prefix) {
		i := slices.IndexFunc(routes, func(r route) bool { return !r.isDefault() && !isWakes(r.link) && r.to.Overlaps(cidr) })
		if i >= 0 {
			problems = append(problems, fmt.Sprintf("%s %s overlaps the route to %s on %s; choose a range that this machine does not use",
				flag, cidr, routes[i].to, cmp.Or(routes[i].link, "no link")))
		}
	}
	check("--pod-cidr", needs.PodCIDR)
	check("--service-cidr", needs.ServiceCIDR)
	return problems
}

// DefaultAddress is the IPv4 address at which others most likely reach this machine: that of its default
// route, or else of its first link that is up and is not Wake's, or else 127.0.0.1.
func DefaultAddress() (netip.Addr, error) {
	routes, err := listRoutes()
	if err != nil {
		return netip.Addr{}, err
	}
	links, err := net.Interfaces()
	if err != nil {
		return netip.Addr{}, fmt.Errorf("cannot list the machine's links: %w", err)
	}
	var candidates []net.IP
	slices.SortStableFunc(routes, func(a, b route) int { return cmp.Compare(a.metric, b.metric) })
	for _, r := range routes {
		if link, err := net.InterfaceByName(r.link); err == nil && r.to.Bits() == 0 {
			candidates = slices.Concat(candidates, []net.IP{r.source}, addressesOf(link))
		}
	}
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 && !isWakes(link.Name) {
			candidates = append(candidates, addressesOf(&link)...)
		}
	}
	for _, candidate := range candidates {
		if ip, ok := netip.AddrFromSlice(candidate.To4()); ok && ip.IsGlobalUnicast() {
			return ip, nil
		}
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1}), nil
}

func addressesOf(link *net.Interface) []net.IP {
	addresses, _ := link.Addrs() // a link that has just gone has none
	var ips []net.IP
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			ips = append(ips, network.IP)
		}
	}
	return ips
}
