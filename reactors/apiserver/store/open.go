package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"wake/events"
	"wake/events/lead"
	"wake/events/peers"
	"wake/events/seal"
	"wake/events/stream"
	"wake/projections"
	"wake/schemas/kind"
)

// Config says where a store keeps its data.
type Config struct {
	Dir string
	// Server is this server's name on the log, and API the URL at which other servers reach it.
	Server, API string
	SealingKey  []byte
	Catalog     *kind.Catalog
	// Replica holds the log. If it is nil, this server does alone.
	Replica *events.Replica
}

// Run opens the log and its projection, and calls use with a store that is up to date, and the broker that holds the log.
// If the log fails, the context given to use ends. Everything that Run opened is closed once use has returned.
func Run(ctx context.Context, config Config, use func(context.Context, *Store, *events.Broker) error) (err error) {
	var broker *events.Broker
	if config.Replica != nil {
		broker = config.Replica.Broker
	} else if broker, err = events.StartBroker(config.LogDir()); err != nil {
		return err
	} else {
		defer broker.Close()
	}
	conn, err := broker.ConnectLog()
	if err != nil {
		return err
	}
	defer conn.Close()
	projection, err := projections.Open(config.ProjectionsDir(), config.Catalog)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, projection.Close()) }()
	log, err := config.openLog(ctx, conn, projection.Cursor())
	if err != nil {
		return err
	}
	if err := log.Holds(ctx, projection.Cursor()); err != nil {
		return fmt.Errorf("the projections are ahead of the log, or were made from another: %w", err)
	}
	vault, err := seal.OpenVault(ctx, conn, config.SealingKey)
	if err != nil {
		return err
	}
	s := newStore(log, projection, config.newOffice(conn, log, projection), vault)
	s.replicated = config.Replica != nil
	return s.run(ctx, func(ctx context.Context) error { return use(ctx, s, broker) })
}

func (c Config) openLog(ctx context.Context, conn *nats.Conn, folded events.Cursor) (*events.Log, error) {
	if c.Replica == nil {
		return events.OpenLog(ctx, conn)
	}
	// Until the fence is raised, the replicas have only a copy.
	if err := peers.Reach(ctx, c.Replica, map[string]uint64{stream.Fence: 1}); err != nil {
		return nil, err
	}
	return c.Replica.OpenLog(ctx, conn, folded.Seq)
}

// maxBehind is how many events a server may have yet to fold when it takes the lead, since every write waits for that.
const maxBehind = 5000

func (c Config) newOffice(conn *nats.Conn, log *events.Log, projection *projections.Projection) *lead.Office {
	config := lead.Config{Log: log, Ledger: projection, Self: lead.Server{Name: c.Server, API: c.API}}
	if c.Replica == nil {
		return lead.New(config)
	}
	config.Replica, config.Conn = c.Replica, conn
	config.Fit = func(ctx context.Context) error {
		behind, err := lag(ctx, log, projection)
		if behind > maxBehind {
			return fmt.Errorf("its projections are %d events behind", behind)
		}
		return cmp.Or(err, peers.CheckClock(ctx, conn, c.Replica.Name(), time.Now))
	}
	return lead.New(config)
}

func (s *Store) run(ctx context.Context, use func(context.Context) error) error {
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
	background(func(ctx context.Context) error { return s.projection.Follow(ctx, s.log) })
	background(s.log.Scrub)
	background(s.office.Run)
	background(func(ctx context.Context) error { return s.office.WhileLeading(ctx, s.destroyForgotten) })
	group.Go(func() error {
		defer stopLog()
		defer s.shutDown()
		if _, err := s.office.Barrier(ctx); err != nil {
			return err
		}
		return use(ctx)
	})
	return group.Wait()
}
