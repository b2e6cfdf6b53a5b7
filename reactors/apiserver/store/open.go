package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"wake/events"
	"wake/events/seal"
	"wake/projections"
	"wake/schemas/kind"
)

// Config says where a store keeps its data.
type Config struct {
	// Dir gets the folders log and projections.
	Dir string
	// Server is this server's name on the log.
	Server     string
	SealingKey []byte
	Catalog    *kind.Catalog
}

// Run opens the log and its projection, takes the lead, and calls use with a store that is up to date.
// If the log fails, the context given to use ends. Everything is closed once use has returned.
func Run(ctx context.Context, config Config, use func(context.Context, *Store, *events.Broker) error) (err error) {
	broker, err := events.StartBroker(filepath.Join(config.Dir, logDir))
	if err != nil {
		return err
	}
	defer broker.Close()
	conn, err := broker.ConnectLog()
	if err != nil {
		return err
	}
	defer conn.Close()
	log, err := events.OpenLog(ctx, conn)
	if err != nil {
		return err
	}
	vault, err := seal.OpenVault(ctx, conn, config.SealingKey)
	if err != nil {
		return err
	}
	projection, err := projections.Open(filepath.Join(config.Dir, projectionsDir), config.Catalog)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, projection.Close()) }()
	if err := log.Holds(ctx, projection.Cursor()); err != nil {
		return fmt.Errorf("the projections are ahead of the log, or were made from another: %w", err)
	}

	// The log outlives ctx, so that use can finish its writes as it stops.
	logCtx, stopLog := context.WithCancel(context.WithoutCancel(ctx))
	defer stopLog()
	group, ctx := errgroup.WithContext(ctx)
	background := func(run func(context.Context) error) {
		group.Go(func() error {
			if err := run(logCtx); logCtx.Err() == nil {
				return err
			}
			return nil
		})
	}
	background(func(ctx context.Context) error { return projection.Follow(ctx, log) })
	background(log.Scrub)
	group.Go(func() error {
		defer stopLog()
		sequencer, err := events.Lead(ctx, log, projection, config.Server)
		if err != nil {
			return err
		}
		background(sequencer.Run)
		s := newStore(log, projection, sequencer, vault)
		defer s.shutDown()
		background(s.destroyForgotten)
		return use(ctx, s, broker)
	})
	return group.Wait()
}
