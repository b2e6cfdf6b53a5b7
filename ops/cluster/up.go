// Package cluster wires Wake's parts into a running machine, and takes it down again.
package cluster

import "context"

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
	if _, err := openDataDir(c); err != nil {
		return err
	}
	return unlessStopped(ctx, c.runServer(ctx, nil))
}
