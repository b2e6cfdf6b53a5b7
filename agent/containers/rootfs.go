package containers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/containerd/containerd/api/types"
	"github.com/containerd/containerd/v2/core/mount"
	"golang.org/x/sys/unix"
)

// rootfs is how containers get their root filesystems.
type rootfs struct {
	snapshotter string
	// volatile overlays skip the sync of the whole disk that unmounting one otherwise costs.
	// That is safe because no container is ever started twice on the same root.
	volatile bool
}

// chooseRootfs prefers overlayfs, and falls back to copying, as it must where the data directory is itself an overlay.
func (r *Runtime) chooseRootfs(ctx context.Context) (rootfs, error) {
	plugins, err := r.client.IntrospectionService().Plugins(ctx, `type=="io.containerd.snapshotter.v1",id=="overlayfs"`)
	if err != nil {
		return rootfs{}, fmt.Errorf("cannot list containerd's snapshotters: %w", err)
	}
	err = errors.New("containerd has not loaded it")
	if len(plugins.Plugins) > 0 && plugins.Plugins[0].InitErr == nil {
		if tryOverlay(r.config.Dir, ",volatile") == nil {
			return rootfs{snapshotter: "overlayfs", volatile: true}, nil
		}
		// Another's containerd keeps its snapshots on a filesystem of its own choosing.
		if err = tryOverlay(r.config.Dir, ""); err == nil || r.daemon == nil {
			return rootfs{snapshotter: "overlayfs"}, nil
		}
	}
	slog.Warn("overlayfs cannot be used, so each container will get a copy of its image", "dir", r.config.Dir, "error", err)
	return rootfs{snapshotter: "native"}, nil
}

func tryOverlay(parent, extraOptions string) (err error) {
	dir := filepath.Join(parent, "overlay-trial")
	path := func(name string) string { return filepath.Join(dir, name) }
	remove := func() error { return errors.Join(mount.UnmountAll(path("merged"), 0), os.RemoveAll(dir)) }
	if err := remove(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, remove()) }()
	for _, name := range []string{"lower", "upper", "work", "merged"} {
		if err := os.MkdirAll(path(name), 0o700); err != nil {
			return err
		}
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s%s", path("lower"), path("upper"), path("work"), extraOptions)
	return unix.Mount("overlay", path("merged"), "overlay", 0, options)
}

// forTask gives a snapshot's mounts as a task wants them.
func (r rootfs) forTask(mounts []mount.Mount) []*types.Mount {
	converted := mount.ToProto(mounts)
	for _, m := range converted {
		if r.volatile && m.Type == "overlay" {
			m.Options = append(m.Options, "volatile")
		}
	}
	return converted
}
