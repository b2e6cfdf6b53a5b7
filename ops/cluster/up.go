// Package cluster wires Wake's parts into a running machine, and takes it down again.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"

	"golang.org/x/sync/errgroup"

	"wake/agent"
	"wake/agent/host"
	"wake/agent/link"
	"wake/events"
	"wake/reactors/apiserver/store"
	"wake/schemas"
	"wake/schemas/nodelink"
)

// Version is Wake's own.
const Version = "0.1.0"

// Up runs a server, and unless told not to an agent, until ctx ends. Pods keep running afterwards.
func Up(ctx context.Context, options Options) error {
	c, err := options.resolve()
	if err != nil {
		return err
	}
	if !c.noAgent {
		needs := host.Needs{PrivateContainerd: c.node.ContainerdAddress == "", PodCIDR: c.node.PodCIDR, ServiceCIDR: c.node.ServiceCIDR}
		if err := errors.Join(host.ExtendPath(), host.Check(needs)); err != nil {
			return err
		}
	}
	// Others may pass through to the kubeconfig, and everything else inside is private.
	if err := os.MkdirAll(c.dataDir, 0o711); err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	}
	release, err := lock(c.dataDir, !c.noAgent)
	if err != nil {
		return err
	}
	defer release()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf(":%d", c.api.Port()))
	if err != nil {
		return fmt.Errorf("--port: %w", err)
	}
	defer listener.Close()
	keys, err := openDataDir(c)
	if err != nil {
		return err
	}
	if err := writeKubeconfig(c, keys); err != nil {
		return fmt.Errorf("--kubeconfig: %w", err)
	}

	slog.Info("starting", "version", Version, "node", c.node.NodeName, "api", "https://"+c.api.String(), "kubeconfig", c.kubeconfig)
	err = run(ctx, &server{config: c, keys: keys, listener: listener})
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// run starts the server and the agent side by side, since containerd and the log each take a moment. Either's end ends both.
func run(ctx context.Context, s *server) error {
	group, ctx := errgroup.WithContext(ctx)
	brokers := make(chan *events.Broker, 1)
	group.Go(func() error {
		config := store.Config{Dir: s.dataDir, Server: s.node.NodeName, SealingKey: s.keys.Sealing, Catalog: schemas.Builtin}
		return store.Run(ctx, config, func(ctx context.Context, st *store.Store, broker *events.Broker) error {
			brokers <- broker
			return s.serve(ctx, st, broker)
		})
	})
	if !s.noAgent {
		group.Go(func() error {
			return agent.Run(ctx, s.node, func(ctx context.Context) (*link.Link, error) {
				select {
				case broker := <-brokers:
					return connect(ctx, broker, s.node.NodeName)
				case <-ctx.Done():
					return nil, ctx.Err()
				}
			})
		})
	}
	return group.Wait()
}

// connect links this machine's agent, with no more rights than another machine's would have.
func connect(ctx context.Context, broker *events.Broker, node string) (*link.Link, error) {
	conn, err := broker.ConnectNode(nodelink.Up(node), nodelink.Down(node))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, conn.Close)
	return link.Connect(ctx, conn, node)
}
