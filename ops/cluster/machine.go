package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"

	"github.com/nats-io/nats.go"

	"wake/agent"
	"wake/agent/host"
	"wake/agent/link"
	"wake/ops/join"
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

// runLinked runs the machine's agent or, if it is to run no pods, only its link. It may fail with join.ErrRemoved.
func (c config) runLinked(ctx context.Context, dial link.Dial) (err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	connect := func(ctx context.Context) (*link.Link, error) {
		return link.Connect(ctx, func(ctx context.Context) (*nats.Conn, error) {
			conn, err := dial(ctx)
			if errors.Is(err, join.ErrRemoved) {
				stop(err)
			}
			return conn, err
		}, c.node.NodeName)
	}
	if !c.noAgent {
		err = agent.Run(ctx, c.node, connect)
	} else if _, err = connect(ctx); err == nil {
		<-ctx.Done()
	}
	if errors.Is(context.Cause(ctx), join.ErrRemoved) {
		return join.ErrRemoved
	}
	return err
}

// removePods is for a machine whose pods the cluster has given up.
func (c config) removePods(ctx context.Context) error {
	if c.noAgent {
		return nil
	}
	if err := agent.Clean(ctx, c.node); err != nil {
		return fmt.Errorf("its pods are still here: %w", err)
	}
	return nil
}

// unlessStopped drops the error of having been told to stop.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
