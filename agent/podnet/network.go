// Package podnet gives each pod an address on its node's bridge, through CNI, and sets up what all pods share:
// forwarding, masquerade, a route to the Service range, and the address of cluster DNS.
package podnet

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"sync"

	"github.com/vishvananda/netlink"
)

// Config is what a node's network is made from. All addresses are IPv4.
type Config struct {
	// Dir holds the address leases and a record of each attachment, in a folder named network.
	Dir    string
	NodeIP netip.Addr
	// NodeCIDR is this node's part of PodCIDR.
	NodeCIDR, PodCIDR, ServiceCIDR netip.Prefix
}

// gateway is the bridge's own address.
func (c Config) gateway() netip.Addr { return c.NodeCIDR.Masked().Addr().Next() }

// Network is a node's pod network. Different pods may be attached and detached at the same time.
type Network struct {
	config      Config
	bridge      netlink.Link
	attachments attachments
	// changing guards config and bridge, and keeps a repair from opening the host ports of a pod that is being detached.
	changing sync.RWMutex
}

// Open sets up the node, or adopts what an earlier run set up without disturbing its pods, and frees the
// addresses of pods that are gone. Until ctx ends, it puts its rules back if something removes them.
func Open(ctx context.Context, config Config) (*Network, error) {
	n := &Network{attachments: attachmentsIn(config.Dir)}
	if owner := otherOwner(config.Dir); owner != "" {
		return nil, fmt.Errorf(`%s has pods of another Wake, whose files are in %s; run "wake down" with that one's --data-dir`, Bridge, owner)
	}
	if err := n.setUp(ctx, config); err != nil {
		return nil, err
	}
	if err := n.attachments.sweep(ctx); err != nil {
		return nil, err
	}
	go n.keep(ctx)
	return n, nil
}

func (n *Network) setUp(ctx context.Context, config Config) error {
	if !config.NodeCIDR.Addr().Is4() || config.NodeCIDR.Bits() > 30 {
		return fmt.Errorf("the node's pod range %s must be IPv4 and have at least four addresses", config.NodeCIDR)
	}
	bridge, err := setUpLinks(config)
	if err != nil {
		return err
	}
	n.config, n.bridge = config, bridge
	if err := setUpKernel(ctx, bridge); err != nil {
		return err
	}
	return firewallFor(config).install(ctx)
}

// Move gives the node another range. Pods that have an address in the old one are cut off.
func (n *Network) Move(ctx context.Context, nodeCIDR netip.Prefix) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	config := n.config
	config.NodeCIDR = nodeCIDR
	return n.setUp(ctx, config)
}

// Current gives the range and the MTU of new pods.
func (n *Network) Current() (nodeCIDR netip.Prefix, mtu int) {
	n.changing.RLock()
	defer n.changing.RUnlock()
	return n.config.NodeCIDR, n.bridge.Attrs().MTU
}

// Clean detaches every pod that is recorded under dir, and removes the links and rules that Open made, unless
// they now serve the pods of another directory. Forwarding stays on: others may have come to rely on it.
func Clean(ctx context.Context, dir string) error {
	all := attachmentsIn(dir)
	if err := all.detachAll(ctx); err != nil {
		return err
	}
	if otherOwner(dir) == "" {
		if err := errors.Join(removeFirewall(ctx), removeLinks()); err != nil {
			return err
		}
	}
	return os.RemoveAll(all.dir)
}

// PluginDir finds the CNI plugins, wherever the distribution keeps them.
func PluginDir() (string, error) {
	dirs := []string{"/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin", "/usr/local/lib/cni", "/usr/local/libexec/cni"}
	for _, dir := range dirs {
		if hasPlugin(dir, "bridge") && hasPlugin(dir, "host-local") && hasPlugin(dir, "portmap") {
			return dir, nil
		}
	}
	return "", fmt.Errorf("the CNI plugins bridge, host-local and portmap are in none of %v", dirs)
}

func hasPlugin(dir, name string) bool {
	info, err := os.Stat(filepath.Join(dir, name))
	return err == nil && info.Mode().IsRegular()
}
