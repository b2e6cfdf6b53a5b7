package logs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Bounds on the logs of all deleted pods together. The oldest go first.
const (
	KeptFor   = 7 * 24 * time.Hour
	KeptBytes = 256 << 20
	KeptPods  = 1000
)

// prunePause lets one pass serve a whole wave of deletions.
const prunePause = 10 * time.Second

// Retire files a pod's logs among those of deleted pods.
func (s *Store) Retire(pod Pod) error {
	target, now := filepath.Join(s.deleted, pod.folder()), time.Now()
	err := os.Rename(filepath.Join(s.live, pod.folder()), target)
	if err == nil {
		err = os.Chtimes(target, now, now)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot retire the logs of pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	select {
	case s.retired <- struct{}{}:
	default:
	}
	return nil
}

// Prune keeps the logs of deleted pods within their bounds, until ctx ends.
func (s *Store) Prune(ctx context.Context) {
	next := time.NewTimer(prunePause)
	defer next.Stop()
	// While a pass is due soon, further retirements do not put it off.
	var retired <-chan struct{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-retired:
			retired = nil
			next.Reset(prunePause)
		case now := <-next.C:
			if err := s.prune(now); err != nil {
				slog.Warn("cannot prune the logs of deleted pods", "error", err)
			}
			retired = s.retired
			next.Reset(time.Hour)
		}
	}
}

func (s *Store) prune(now time.Time) error {
	entries, err := os.ReadDir(s.deleted)
	if err != nil {
		return err
	}
	pods := make([]fs.FileInfo, len(entries))
	for i, entry := range entries {
		if pods[i], err = entry.Info(); err != nil {
			return err
		}
	}
	slices.SortFunc(pods, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for i, pod := range pods {
		dir := filepath.Join(s.deleted, pod.Name())
		size, failure := sizeOf(dir)
		if total += size; i >= KeptPods || total > KeptBytes || now.Sub(pod.ModTime()) > KeptFor {
			failure = os.RemoveAll(dir)
		}
		err = errors.Join(err, failure)
	}
	return err
}

func sizeOf(dir string) (size int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	return size, err
}
