package replicas

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"wake/events"
	"wake/events/lead"
	"wake/events/peers"
	"wake/events/stream"
	"wake/events/transfer"
	"wake/schemas/report"
)

const (
	// readPatience is for reading a whole log, and tailPatience for its last events, while every write waits.
	readPatience = 6 * time.Hour
	tailPatience = 10 * time.Second
)

// Prepare copies a lone server's streams to the replicas while it goes on serving, and has each replica read its copy
// through. It tries until that has worked, and gives the roster for which it did.
func (l *Local) Prepare(ctx context.Context, lone *events.Broker) (report.Roster, error) {
	for trouble := newTrouble("the log is not yet replicated"); ; {
		r, err := l.Roster.Await(ctx, report.Roster.Growing)
		if err != nil {
			return r, err
		}
		if !trouble.note(ctx, l.prepare(ctx, lone, r)) {
			return r, nil
		}
		select {
		case <-ctx.Done():
			return r, ctx.Err()
		case <-time.After(retryPause):
		}
	}
}

// prepare gives up if the servers change, since JetStream may then place a stream on others than those that it asks.
func (l *Local) prepare(ctx context.Context, lone *events.Broker, roster report.Roster) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		_, _ = l.Roster.Await(ctx, func(r report.Roster) bool { return !slices.Equal(r.Servers, roster.Servers) }) // either way, it is over
	}()
	replica, err := l.Start(ctx)
	if err == nil {
		err = peers.Reshape(ctx, replica, names(roster))
	}
	if err != nil {
		return err
	}
	return l.connect(lone, names(roster), func(c copying) error {
		if err := c.run(ctx, peers.Question{Lasts: map[string]uint64{}, Thorough: true, Patience: readPatience}); err != nil {
			return err
		}
		if err := lead.BuildFence(ctx, c.to); err != nil {
			return err
		}
		// What was written meanwhile, so that little is left for Finish.
		return c.tail(ctx)
	})
}

// Finish copies the rest from the folder of a lone server's broker, which has stopped. If it succeeds, every replica's
// own disk has all that the folder has.
func (l *Local) Finish(ctx context.Context, loneDir string, roster report.Roster) error {
	lone, err := events.StartBroker(loneDir)
	if err != nil {
		return err
	}
	defer lone.Close()
	ctx, cancel := context.WithTimeout(ctx, 3*tailPatience)
	defer cancel()
	return l.connect(lone, names(roster), func(c copying) error { return c.tail(ctx) })
}

// Raise lets the replicas elect a leader, once Finish has succeeded.
func (l *Local) Raise(ctx context.Context) error {
	conn, err := l.replica.ConnectLog()
	if err != nil {
		return err
	}
	defer conn.Close()
	return lead.RaiseFence(ctx, conn)
}

// copying is from a lone server's streams to the named replicas.
type copying struct {
	from, to *nats.Conn
	names    []string
}

func (l *Local) connect(lone *events.Broker, names []string, use func(copying) error) error {
	from, err := lone.ConnectLog()
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := l.replica.ConnectLog()
	if err != nil {
		return err
	}
	defer to.Close()
	return use(copying{from, to, names})
}

// tail is run for when the fence has been built, which each replica must have too.
func (c copying) tail(ctx context.Context) error {
	return c.run(ctx, peers.Question{Lasts: map[string]uint64{stream.Fence: 0}, Patience: tailPatience})
}

// run copies, and then asks every replica whether it holds that.
func (c copying) run(ctx context.Context, q peers.Question) error {
	log, err := events.OpenLog(ctx, c.from)
	if err != nil {
		return err
	}
	head, err := log.Head(ctx)
	if err != nil {
		return err
	}
	q.Head = head.Cursor() // a log that has had a leader is not empty
	if err := transfer.Copy(ctx, c.from, c.to, len(c.names)); err != nil {
		return err
	}
	copied, err := transfer.List(ctx, c.to)
	if err != nil {
		return err
	}
	for _, s := range copied {
		q.Lasts[s.Config.Name] = s.Last
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, name := range c.names {
		group.Go(func() error {
			standing, err := peers.Ask[report.Progress](ctx, c.to, name, q)
			if standing.Problem != "" {
				return fmt.Errorf("the replica %s does not hold the log: %s", name, standing.Problem)
			}
			return err
		})
	}
	return group.Wait()
}
