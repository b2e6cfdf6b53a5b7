package volumes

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

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// Folder holds a directory for each volume that Wake has provisioned on the node, under that volume's name.
// Nothing else of a PersistentVolume ever becomes part of a path that is deleted.
type Folder string

func (f Folder) of(volume string) (string, error) {
	if !filepath.IsLocal(volume) || filepath.Base(volume) != volume || volume == "." {
		return "", fmt.Errorf("%q cannot be a volume's name", volume)
	}
	return filepath.Join(string(f), volume), nil
}

// open gives a volume's directory, which it makes at the first use. Any user may write to it, as to an emptyDir.
func (f Folder) open(volume string) (string, error) {
	dir, err := f.of(volume)
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return dir, err
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return "", err
	}
	// It gets its mode under a name that no volume can have, so that neither a crash nor another pod finds it half made.
	draft, err := os.MkdirTemp(string(f), ".new")
	if err != nil {
		return "", err
	}
	if err = os.Chmod(draft, 0o777); err == nil {
		err = os.Rename(draft, dir)
	}
	if err == nil {
		return dir, nil
	}
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return dir, errors.Join(err, os.Remove(draft))
}

// Cluster is the part of the agent's link that a Folder needs.
type Cluster interface {
	Node() string
	View() *view.View
	Observe(func(v *view.View, changes []view.Change))
	Commit(ctx context.Context, changes ...loop.Change) (event.Seq, error)
}

const erasePause = 5 * time.Second

// Reclaim erases the directories of the volumes that are deleted under the policy Delete, and then lets those go, until ctx ends.
func (f Folder) Reclaim(ctx context.Context, cluster Cluster) {
	pokes := make(chan struct{}, 1)
	cluster.Observe(func(_ *view.View, changes []view.Change) {
		if slices.ContainsFunc(changes, func(c view.Change) bool { return c.Kind == core.PersistentVolumes.Kind }) {
			select {
			case pokes <- struct{}{}:
			default:
			}
		}
	})
	var retry <-chan time.Time
	for {
		select {
		case <-pokes:
		case <-retry:
		case <-ctx.Done():
			return
		}
		retry = nil
		for pv := range view.Indexed(cluster.View(), core.PersistentVolumes, core.ErasedOn(cluster.Node())) {
			if current := cluster.View().Lookup(pv.Subject); current == nil || current.Version != pv.Version {
				continue // it has changed while others were erased, and has poked
			}
			if err := f.erase(ctx, cluster, pv); err != nil && ctx.Err() == nil {
				slog.Debug("cannot erase a volume, and will try again", "volume", pv.Subject.Name, "error", err)
				retry = time.After(erasePause)
			}
		}
	}
}

func (f Folder) erase(ctx context.Context, cluster Cluster, pv view.Entry[*corev1.PersistentVolume]) error {
	dir, err := f.of(pv.Object.Name)
	if err == nil {
		err = removeTree(dir)
	}
	if err != nil {
		notice := event.Notice{Warning: true, Reason: "VolumeFailedDelete", Message: fmt.Sprintf("node %s cannot erase %s: %v", cluster.Node(), dir, err)}
		_, unsent := cluster.Commit(ctx, loop.Note(pv.Kind, pv.Object, notice).CausedBy(pv.Marks.Deleting))
		return errors.Join(err, unsent)
	}
	next := pv.Object.DeepCopy()
	next.Finalizers = slices.DeleteFunc(next.Finalizers, func(name string) bool { return name == core.DataProtection })
	_, err = cluster.Commit(ctx, loop.UpdateMetadata(pv.Kind, next).CausedBy(pv.Marks.Deleting).Because("node %s has erased its data", cluster.Node()))
	return err
}
