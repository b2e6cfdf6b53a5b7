package peers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// RouteProtocol tells Wake's routes from the host's: "ip route show proto 119" lists them.
const RouteProtocol netlink.RouteProtocol = 119

// mesh is this node's ways to the others.
type mesh struct {
	Config
	guard guard
}

// sync does all that it can: a tunnel that fails costs no direct route.
func (m *mesh) sync(ctx context.Context, peers []peer) error {
	var routes []netlink.Route
	var far []peer
	for _, p := range peers {
		if link, near := linkTo(p.ip); near && !p.tunnelled {
			routes = append(routes, m.route(p, link, p.ip))
		} else {
			far = append(far, p)
		}
	}
	tunnelled, err := m.tunnel(ctx, far)
	return errors.Join(err, setRoutes(append(routes, tunnelled...)))
}

// route has the host speak from inside the pod network, so that the answer comes back the same way.
func (m *mesh) route(p peer, link int, via netip.Addr) netlink.Route {
	return netlink.Route{
		Dst: &net.IPNet{IP: p.pods.Addr().AsSlice(), Mask: net.CIDRMask(p.pods.Bits(), p.pods.Addr().BitLen())},
		Gw:  via.AsSlice(), LinkIndex: link, Flags: int(netlink.FLAG_ONLINK), Src: gateway(m.NodeCIDR).AsSlice(), Protocol: RouteProtocol,
	}
}

// linkTo finds the Ethernet link on which an address is a neighbour. A VPN's link has no router either, but it
// carries only the addresses that it knows.
func linkTo(ip netip.Addr) (index int, found bool) {
	ways, err := netlink.RouteGet(ip.AsSlice())
	if err != nil || len(ways) == 0 || ways[0].Gw != nil || ways[0].Via != nil {
		return 0, false
	}
	link, err := netlink.LinkByIndex(ways[0].LinkIndex)
	return ways[0].LinkIndex, err == nil && link.Attrs().Flags&net.FlagBroadcast != 0
}

// setRoutes makes these the only routes of Wake's, and leaves alone each that is right.
func setRoutes(wanted []netlink.Route) error {
	present, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{Protocol: RouteProtocol}, netlink.RT_FILTER_PROTOCOL)
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return fmt.Errorf("cannot list routes: %w", err)
	}
	stale := map[string]netlink.Route{}
	for _, r := range present {
		stale[r.Dst.String()] = r
	}
	var problems []error
	for r := range slices.Values(wanted) {
		old := stale[r.Dst.String()]
		delete(stale, r.Dst.String())
		if old.LinkIndex == r.LinkIndex && old.Gw.Equal(r.Gw) && old.Src.Equal(r.Src) {
			continue
		}
		if err := netlink.RouteReplace(&r); err != nil {
			problems = append(problems, fmt.Errorf("cannot route %s by way of %s: %w", r.Dst, r.Gw, err))
		}
	}
	for _, r := range stale {
		if err := netlink.RouteDel(&netlink.Route{Dst: r.Dst, Protocol: RouteProtocol}); err != nil && !errors.Is(err, unix.ESRCH) {
			problems = append(problems, fmt.Errorf("cannot remove the route to %s: %w", r.Dst, err))
		}
	}
	return errors.Join(problems...)
}

// watchRoutes calls changed, until ctx ends, when a route of Wake's is lost or the host gains or loses one of its own.
// A link that goes down takes its routes with it in silence, and is heard of when it comes back.
func watchRoutes(ctx context.Context, changed func()) {
	updates := make(chan netlink.RouteUpdate)
	if err := netlink.RouteSubscribe(updates, ctx.Done()); err != nil {
		slog.Warn("cannot watch the host's routes, so a lost one is slow to be put back", "error", err)
		return
	}
	go func() {
		for update := range updates {
			written := update.Type == unix.RTM_NEWROUTE && update.Protocol == RouteProtocol
			if update.Family == netlink.FAMILY_V4 && update.Table == unix.RT_TABLE_MAIN && !written {
				changed()
			}
		}
	}()
}
