package podnet

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// BridgeFilterSysctl exists once the br_netfilter module is loaded.
const BridgeFilterSysctl = "/proc/sys/net/bridge/bridge-nf-call-iptables"

func setUpKernel(ctx context.Context, bridge netlink.Link) error {
	for _, name := range []string{
		"net/ipv4/ip_forward",
		"net/ipv4/conf/" + Bridge + "/forwarding",
		"net/ipv4/conf/" + Bridge + "/route_localnet", // lets 127.0.0.1 reach node ports and host ports
	} {
		if err := enable("/proc/sys/" + name); err != nil {
			return err
		}
	}
	if _, err := os.Stat(BridgeFilterSysctl); err != nil {
		if output, err := exec.CommandContext(ctx, "modprobe", "br_netfilter").CombinedOutput(); err != nil {
			return fmt.Errorf("cannot load the kernel module br_netfilter: %w: %s", err, output)
		}
	}
	if err := filterBridged(bridge); err != nil {
		return fmt.Errorf("cannot pass the traffic of %s through iptables: %w", Bridge, err)
	}
	return nil
}

// enable writes only if it must, since setting ip_forward resets the forwarding of every link.
func enable(sysctl string) error {
	if value, err := os.ReadFile(sysctl); err == nil && strings.TrimSpace(string(value)) == "1" {
		return nil
	}
	if err := os.WriteFile(sysctl, []byte("1"), 0); err != nil {
		return fmt.Errorf("cannot turn on a kernel setting: %w", err)
	}
	return nil
}

// filterBridged is bridge-nf-call-iptables for one bridge, which leaves the host's others as they are. A reply
// from one pod to another crosses only the bridge, and must still get its Service's address back.
func filterBridged(bridge netlink.Link) error {
	request := nl.NewNetlinkRequest(unix.RTM_NEWLINK, unix.NLM_F_ACK)
	header := nl.NewIfInfomsg(unix.AF_UNSPEC)
	header.Index = int32(bridge.Attrs().Index)
	request.AddData(header)
	info := nl.NewRtAttr(unix.IFLA_LINKINFO, nil)
	info.AddRtAttr(nl.IFLA_INFO_KIND, nl.NonZeroTerminated(bridge.Type()))
	info.AddRtAttr(nl.IFLA_INFO_DATA, nil).AddRtAttr(nl.IFLA_BR_NF_CALL_IPTABLES, []byte{1})
	request.AddData(info)
	_, err := request.Execute(unix.NETLINK_ROUTE, 0)
	return err
}
