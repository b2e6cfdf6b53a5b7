// Package cluster wires Wake's parts into a running machine, and takes it down again.
package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"wake/agent"
	"wake/agent/link"
	"wake/events"
	"wake/reactors/apiserver/store"
	"wake/schemas"
)

// Version is Wake's own.
const Version = "0.1.0"

// Up runs a server, and unless told not to an agent, until ctx ends. Pods keep running afterwards.
func Up(ctx context.Context, options Options) error {
	c, err := options.resolve()
	if err != nil {
		return err
	}
	if err := c.restore(ctx); err != nil {
		return unlessStopped(ctx, err)
	}
	release, err := c.claimMachine()
	if err != nil {
		return err
	}
	defer release()
	return unlessStopped(ctx, c.guard.Run(ctx, c.up))
}

// up is run again after a full disk has stopped it.
func (c config) up(ctx context.Context) error {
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
	return unlessStopped(ctx, run(ctx, &server{config: c, keys: keys, serving: servingCertificate(c, keys), listener: listener}))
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
					// It has no more rights than another machine's would have.
					return link.Connect(ctx, func(context.Context) (*nats.Conn, error) { return broker.ConnectNode(s.node.NodeName) }, s.node.NodeName)
				case <-ctx.Done():
					return nil, ctx.Err()
				}
			})
		})
	}
	return group.Wait()
}
