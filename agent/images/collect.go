package images

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/core/images"
	"github.com/containerd/errdefs"
	"golang.org/x/sys/unix"
)

const collectEvery = 5 * time.Minute

// Collect removes unused images whenever the disk is nearly full, until ctx ends.
func (s *Store) Collect(ctx context.Context) {
	ticker := time.NewTicker(collectEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.CollectNow(ctx)
		}
	}
}

// CollectNow is one round of Collect.
func (s *Store) CollectNow(ctx context.Context) {
	space, err := measure(s.config.Root)
	if err == nil {
		err = s.collect(ctx, space.excess(), time.Now())
	}
	if err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "cannot collect unused images", "error", err)
	}
}

func measure(path string) (disk, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(path, &fs); err != nil {
		return disk{}, fmt.Errorf("measuring the filesystem of %q: %w", path, err)
	}
	return disk{capacity: int64(fs.Blocks) * fs.Bsize, used: int64(fs.Blocks-fs.Bavail) * fs.Bsize}, nil
}

// collect tries to free that many bytes. Even with none to free, it notes which images are in use.
func (s *Store) collect(ctx context.Context, bytes int64, now time.Time) error {
	held, err := s.survey(ctx, bytes > 0, now)
	if err != nil {
		return err
	}
	garbage := chooseGarbage(held, bytes, now)
	if len(garbage) == 0 {
		return nil
	}
	for _, name := range garbage {
		if err := s.removeIdle(ctx, name, now); err != nil {
			return fmt.Errorf("removing image %s: %w", name, err)
		}
	}
	return s.sweep(ctx)
}

// survey lists the node's images. Sizes take many calls, so they are optional.
func (s *Store) survey(ctx context.Context, withSizes bool, now time.Time) ([]holding, error) {
	records, err := s.client.ImageService().List(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing images: %w", err)
	}
	containers, err := s.client.ContainerService().List(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing containers: %w", err)
	}
	inUse := map[string]bool{}
	for _, c := range containers {
		inUse[c.Image] = true
	}
	held := s.recall(records, inUse, now)
	if withSizes {
		for i, record := range records {
			// A damaged image has no size, and is collected like any other.
			held[i].size, _ = containerd.NewImage(s.client, record).Usage(ctx, containerd.WithSnapshotUsage())
		}
	}
	return held, nil
}

// recall joins containerd's records with what the store remembers, and forgets the images that are gone.
func (s *Store) recall(records []images.Image, inUse map[string]bool, now time.Time) []holding {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := make([]holding, len(records))
	present := map[string]bool{}
	for i, record := range records {
		name := record.Name
		present[name] = true
		if inUse[name] {
			s.lastUsed[name] = now
		}
		held[i] = holding{
			name: name, digest: record.Target.Digest.String(), inUse: inUse[name], pulled: record.Labels[pulledLabel] != "",
			lastUsed: slices.MaxFunc([]time.Time{s.lastUsed[name], record.UpdatedAt}, time.Time.Compare),
		}
	}
	maps.DeleteFunc(s.ready, func(name string, _ *readyImage) bool { return !present[name] })
	maps.DeleteFunc(s.lastUsed, func(name string, _ time.Time) bool { return !present[name] })
	return held
}

// removeIdle spares an image that was asked for since the survey. It holds the lock so that none can be, meanwhile.
func (s *Store) removeIdle(ctx context.Context, name string, now time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.lastUsed[name]) < minIdle {
		return nil
	}
	if err := s.client.ImageService().Delete(ctx, name); err != nil && !errdefs.IsNotFound(err) {
		return err
	}
	slog.InfoContext(ctx, "removed an unused image to free disk space", "image", name)
	return nil
}
