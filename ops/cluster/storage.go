package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"wake/events"
	"wake/ops/disk"
	"wake/ops/retention"
	"wake/reactors/apiserver/store"
	"wake/schemas/report"
)

// archiveDir is where archives go in the data directory, unless they are to go elsewhere.
const archiveDir = "archive"

// StorageOptions are the flags that bound a server's use of its disk.
type StorageOptions struct {
	Retention, ArchiveDir, MinFreeDisk string
}

// storage is those options, checked and completed.
type storage struct {
	policy     retention.Policy
	archiveDir string
	guard      *disk.Guard
}

func (o StorageOptions) resolve(dataDir string, check func(flag string, err error)) (s storage) {
	var err error
	s.policy, err = retention.ParsePolicy(o.Retention)
	check("retention", err)
	s.archiveDir, err = filepath.Abs(cmp.Or(o.ArchiveDir, filepath.Join(dataDir, archiveDir)))
	check("archive-dir", err)
	if o.ArchiveDir != "" && o.Retention == "" {
		check("archive-dir", errors.New("nothing is archived without --retention"))
	}
	minFree, err := parseMinFree(o.MinFreeDisk)
	check("min-free-disk", err)
	s.guard = disk.NewGuard(dataDir, minFree)
	return s
}

func parseMinFree(text string) (uint64, error) {
	if text == "" {
		return 0, nil
	}
	size, err := disk.ParseSize(text)
	if err == nil && size < disk.LeastMinFree {
		return 0, fmt.Errorf("%s is too little; it must be at least %dMiB", text, disk.LeastMinFree>>20)
	}
	return size, err
}

// guardDisk puts a store, which must not have been written to yet, and its broker under the disk's guard.
func (s storage) guardDisk(st *store.Store, broker *events.Broker) {
	st.Admit = s.guard.Admit
	s.guard.Heed(broker.Starved)
}

// retain holds the log to --retention until ctx ends. It is for the leader.
// It pauses while the log is being copied to its first replicas, since each trim would make that start over.
func (s *server) retain(ctx context.Context, st *store.Store) error {
	trimmer := &retention.Trimmer{Store: st, Policy: s.policy, ArchiveDir: s.archiveDir, Server: s.node.NodeName}
	for ctx.Err() == nil {
		if _, err := s.machine.Roster.Await(ctx, func(r report.Roster) bool { return !r.Growing() }); err != nil {
			return err
		}
		trimming, pause := context.WithCancel(ctx)
		go func() {
			defer pause()
			_, _ = s.machine.Roster.Await(trimming, report.Roster.Growing) // either way, the trimming ends
		}()
		trimmer.Run(trimming)
		<-trimming.Done()
	}
	return ctx.Err()
}
