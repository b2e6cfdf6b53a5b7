package backup

import (
	"context"
	"fmt"
	"time"

	"wake/events"
	"wake/reactors/apiserver/store"
	"wake/reactors/delivery"
	"wake/reactors/membership"
)

// Restore makes a store from the backup, in a directory that has none, and makes its server the cluster's only one.
// It folds the whole log, which checks the chain. After a failure the directory is of no use.
func (f *File) Restore(ctx context.Context, config store.Config) error {
	if err := f.fill(ctx, config.LogDir()); err != nil {
		return err
	}
	return store.Run(ctx, config, func(ctx context.Context, st *store.Store, _ *events.Broker) error {
		restored, err := st.RecordRestore(ctx, fmt.Sprintf("%s restored the cluster as of event %d, from the backup that %s took at %s, checksum %s",
			config.Server, f.Report.Last, f.Server, f.Taken.Format(time.RFC3339), f.Report.Checksum))
		if err != nil {
			return err
		}
		return membership.KeepOnlyServer(ctx, st, config.Server, f.Server, restored)
	})
}

func (f *File) fill(ctx context.Context, dir string) error {
	broker, err := events.StartBroker(dir)
	if err != nil {
		return err
	}
	defer broker.Close()
	conn, err := broker.ConnectLog()
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := f.Load(ctx, conn); err != nil {
		return err
	}
	return delivery.Rewind(ctx, conn, f.Report.Last)
}
