package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"wake/events"
	"wake/reactors/apiserver/store"
	"wake/schemas"
	"wake/schemas/report"
)

// GrowthStep is a point on the way from one server's log to a replicated one.
type GrowthStep string

// The steps, in order. A crash before Marked leaves the first server holding the log, and it starts over from what has
// been copied. After Marked, its old log is never opened again.
const (
	Prepared GrowthStep = "prepared" // the replicas have most of the log, and the first server still serves
	Copied   GrowthStep = "copied"   // it has stopped, and they have all
	Marked   GrowthStep = "marked"   // its settings say so
	Raised   GrowthStep = "raised"   // they may elect a leader; its old log is yet to be deleted
)

// holdLog serves from the log until ctx ends: alone if this server founded the cluster, until that has enough
// servers, and from then on as one replica. Any other server stands by until then.
func (s *server) holdLog(ctx context.Context) error {
	defer s.local.Close()
	for s.settings.Role == founder && !s.settings.Replicated {
		roster, err := s.serveAlone(ctx)
		if err == nil {
			err = s.handOver(ctx, roster)
		}
		if err != nil {
			return err
		}
	}
	replica, err := s.local.Start(ctx)
	if err == nil {
		err = s.dropLoneLog(ctx)
	}
	if err == nil {
		err = store.Run(ctx, s.storeConfig(replica), func(ctx context.Context, st *store.Store, broker *events.Broker) error {
			return s.serve(ctx, st, broker, replica)
		})
	}
	if errors.As(err, new(*events.CorruptionError)) {
		return fmt.Errorf("%w; to replace this server's copy with its peers', run `wake mend --data-dir %s`", err, s.dataDir)
	}
	return err
}

func (s *server) storeConfig(replica *events.Replica) store.Config {
	return store.Config{Dir: s.dataDir, Server: s.node.NodeName, API: s.apiURL(), SealingKey: s.keys.Sealing, Catalog: schemas.Builtin, Replica: replica}
}

// serveAlone returns without an error only once the replicas are prepared, and the store has stopped.
func (s *server) serveAlone(ctx context.Context) (roster report.Roster, err error) {
	serving, stop := context.WithCancel(ctx)
	defer stop()
	prepared := false
	err = store.Run(serving, s.storeConfig(nil), func(ctx context.Context, st *store.Store, broker *events.Broker) error {
		var preparing sync.WaitGroup
		defer preparing.Wait()
		defer stop()
		preparing.Go(func() {
			var err error
			if roster, err = s.local.Prepare(ctx, broker); err == nil {
				prepared = true
				s.reach(Prepared)
				stop()
			}
		})
		return s.serve(ctx, st, broker, nil)
	})
	if prepared && errors.Is(err, context.Canceled) {
		err = nil
	}
	return roster, cmp.Or(err, ctx.Err())
}

// handOver makes the replicas the log. If they cannot be completed, this server is left to go on alone.
func (s *server) handOver(ctx context.Context, roster report.Roster) error {
	if err := s.local.Finish(ctx, s.storeConfig(nil).LogDir(), roster); err != nil {
		if ctx.Err() == nil {
			slog.Warn("the replicas could not be completed, so this server goes on holding the log", "error", err)
		}
		return ctx.Err()
	}
	if s.reach(Copied); ctx.Err() != nil {
		return ctx.Err()
	}
	s.settings.Replicated, s.settings.Joined = true, joined{s.node.NodeName, s.keys.CA()}
	if err := s.settings.write(s.dataDir); err != nil {
		return err
	}
	slog.Info("the log is now replicated", "servers", len(roster.Servers))
	s.reach(Marked)
	return ctx.Err()
}

// dropLoneLog takes the steps after Marked, unless they have been taken.
func (s *server) dropLoneLog(ctx context.Context) error {
	dir := s.storeConfig(nil).LogDir()
	if _, err := os.Stat(dir); err != nil || s.settings.Role != founder {
		return nil //nolint:nilerr // there is none
	}
	if err := s.local.Raise(ctx); err != nil {
		return err
	}
	if s.reach(Raised); ctx.Err() != nil {
		return ctx.Err()
	}
	return os.RemoveAll(dir)
}

func (s *server) reach(step GrowthStep) {
	if s.onGrowth != nil {
		s.onGrowth(step)
	}
}

func (s *server) progress() (p report.Progress) {
	if st, ok := s.store.Peek(); ok {
		p.Folded = new(st.Projection().Cursor().Seq)
	}
	p.Disk, _ = store.Disk(s.dataDir) // a disk that cannot be measured is left out
	return p
}
