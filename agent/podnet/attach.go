package podnet

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// podLink is the name of a pod's interface, as the pod sees it.
const podLink = "eth0"

// Attach connects the network namespace pinned at netnsPath, opens the pod's host ports, and returns its
// address. It first undoes any earlier attachment of the same pod, and leaves nothing behind if it fails.
func (n *Network) Attach(ctx context.Context, pod *corev1.Pod, netnsPath string) (netip.Addr, error) {
	n.changing.RLock()
	defer n.changing.RUnlock()
	if err := n.attachments.detach(ctx, pod.UID); err != nil {
		return netip.Addr{}, err
	}
	address, err := n.attachments.attach(ctx, attachment{
		UID: pod.UID, Namespace: netnsPath, Range: n.config.NodeCIDR, MTU: n.bridge.Attrs().MTU, HostPorts: hostPorts(pod),
	})
	if err == nil {
		err = n.introduce(netnsPath, address)
	}
	if err != nil {
		return netip.Addr{}, errors.Join(err, n.attachments.detach(context.WithoutCancel(ctx), pod.UID))
	}
	return address, nil
}

// Detach frees a pod's address, link and host ports. It may be called again, after a reboot, or for a pod that
// was never attached. The namespace is the one that Attach recorded.
func (n *Network) Detach(ctx context.Context, uid types.UID, _ string) error {
	n.changing.RLock()
	defer n.changing.RUnlock()
	return n.attachments.detach(ctx, uid)
}

// introduce brings up the pod's loopback, and makes sure that its first packet waits for no ARP: a probe for
// the last pod at this address would otherwise be repeated only after a second.
func (n *Network) introduce(netnsPath string, address netip.Addr) error {
	namespace, err := netns.GetFromPath(netnsPath)
	if err != nil {
		return fmt.Errorf("cannot open the pod's network namespace: %w", err)
	}
	defer func() { _ = namespace.Close() }()
	inside, err := netlink.NewHandleAt(namespace, unix.NETLINK_ROUTE)
	if err != nil {
		return fmt.Errorf("cannot enter the pod's network namespace: %w", err)
	}
	defer inside.Close()

	named := func(name string) netlink.Link { return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: name}} }
	err = errors.Join(
		inside.LinkSetUp(named("lo")),
		withoutIPv6(inside),
		inside.LinkSetHardwareAddr(named(podLink), hardwareAddress(address)),
		netlink.NeighSet(&netlink.Neigh{
			LinkIndex: n.bridge.Attrs().Index, IP: address.AsSlice(), HardwareAddr: hardwareAddress(address), State: netlink.NUD_REACHABLE,
		}),
	)
	if err != nil {
		return fmt.Errorf("cannot set up the pod's links: %w", err)
	}
	return nil
}

// withoutIPv6 takes away the link-local address, at which a pod's neighbours could reach it past every rule.
func withoutIPv6(inside *netlink.Handle) error {
	link, err := inside.LinkByName(podLink)
	if err != nil {
		return err
	}
	if err := inside.LinkSetIP6AddrGenMode(link, nl.IN6_ADDR_GEN_MODE_NONE); errors.Is(err, unix.EAFNOSUPPORT) {
		return nil // the kernel has no IPv6, or the link's MTU is too small for it
	} else if err != nil {
		return err
	}
	addresses, err := inside.AddrList(link, netlink.FAMILY_V6)
	for _, address := range addresses {
		err = errors.Join(err, inside.AddrDel(link, &address))
	}
	return err
}
