package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sync/errgroup"

	"wake/agent/containers"
	"wake/agent/isolation"
	"wake/agent/peers"
	"wake/agent/podnet"
	"wake/agent/routing"
)

// cleanWidth is how many containers are removed at once.
const cleanWidth = 8

// Clean removes every container, mount, cgroup, link, route and rule that the agent made, and keeps images, logs and volumes.
// No agent may be running. Of config, it needs only Dir and ContainerdAddress.
func Clean(ctx context.Context, config Config) error {
	if _, err := os.Stat(config.Dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := removeContainers(ctx, config); err != nil {
		return err
	}
	if err := errors.Join(podnet.Clean(ctx, config.Dir), isolation.Clean(ctx, config.runDir()), config.podFolders().Clean(), config.csiFolders().Clean()); err != nil {
		return err
	}
	if err := os.RemoveAll(config.runDir()); err != nil {
		return fmt.Errorf("cannot remove the agent's run directory: %w", err)
	}
	// What is left belongs to the machine, and so to the agent of another data directory if there is one.
	if others, _ := os.ReadDir(runRoot); len(others) > 0 { // an error means that there is none
		return nil
	}
	containers.RemoveSharedFolders()
	return errors.Join(routing.Clean(ctx), peers.Clean(ctx), containers.RemoveCgroups(), os.RemoveAll(runRoot))
}

func removeContainers(ctx context.Context, config Config) (err error) {
	runtime, err := containers.Open(ctx, config.runtimeConfig())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, runtime.Close()) }()
	found, err := runtime.List(ctx)
	if err != nil {
		return err
	}
	var removals errgroup.Group
	removals.SetLimit(cleanWidth)
	for _, c := range found {
		removals.Go(func() error { return c.Remove(ctx) })
	}
	return removals.Wait()
}
