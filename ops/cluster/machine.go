package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"

	"wake/agent"
	"wake/agent/host"
	"wake/agent/link"
)

// noRange overlaps nothing.
var noRange netip.Prefix

// claimMachine checks that the machine can do what c asks of it, and takes its data directory and its network.
func (c config) claimMachine() (release func(), err error) {
	if !c.noAgent {
		needs := host.Needs{PrivateContainerd: c.node.ContainerdAddress == "", PodCIDR: c.node.PodCIDR, ServiceCIDR: c.node.ServiceCIDR}
		if err := errors.Join(host.ExtendPath(), host.Check(needs)); err != nil {
			return nil, err
		}
	}
	// Others may pass through to the kubeconfig, and everything else inside is private.
	if err := os.MkdirAll(c.dataDir, 0o711); err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	return lock(c.dataDir, !c.noAgent)
}

// checkRanges is the part of claimMachine that a joining machine has to leave until it has been told the ranges.
func (c config) checkRanges() error {
	if c.noAgent {
		return nil
	}
	return host.CheckRanges(c.node.PodCIDR, c.node.ServiceCIDR)
}

// runAgent runs the machine's agent or, if it is to run no pods, only its link.
func (c config) runAgent(ctx context.Context, connect func(context.Context) (*link.Link, error)) error {
	if !c.noAgent {
		return agent.Run(ctx, c.node, connect)
	}
	if _, err := connect(ctx); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// unlessStopped drops the error of having been told to stop.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
