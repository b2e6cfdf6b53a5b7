package containers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/core/mount"
	continuity "github.com/containerd/continuity/fs"
	"github.com/moby/sys/user"
	"github.com/opencontainers/image-spec/identity"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// maxAccountFile bounds what is read of an image's /etc/passwd and /etc/group.
const maxAccountFile = 1 << 20

// image is what a container needs to know of its image. Finding it out takes a mount, so it is cached.
type image struct {
	config   ocispec.ImageConfig
	snapshot string
	users    []user.User
	groups   []user.Group
}

func (r *Runtime) inspect(ctx context.Context, stored containerd.Image) (*image, error) {
	digest := stored.Target().Digest
	if cached, ok := r.images.Get(digest); ok {
		return cached.(*image), nil
	}
	spec, err := stored.Spec(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration of image %s: %w", stored.Name(), err)
	}
	img := &image{config: spec.Config, snapshot: identity.ChainID(spec.RootFS.DiffIDs).String()}
	if err := r.readAccounts(ctx, img); err != nil {
		return nil, fmt.Errorf("cannot read the users and groups of image %s: %w", stored.Name(), err)
	}
	r.images.Add(digest, img)
	return img, nil
}

func (r *Runtime) readAccounts(ctx context.Context, img *image) (err error) {
	// Releasing the lease lets containerd collect the view.
	ctx, release, err := r.client.WithLease(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release(ctx)) }()
	mounts, err := r.client.SnapshotService(r.rootfs.snapshotter).View(ctx, newID(), img.snapshot)
	if err != nil {
		return err
	}
	return mount.WithReadonlyTempMount(ctx, mounts, func(root string) (err error) {
		if img.users, err = parseInRoot(root, "/etc/passwd", user.ParsePasswd); err != nil {
			return err
		}
		img.groups, err = parseInRoot(root, "/etc/group", user.ParseGroup)
		return err
	})
}

// parseInRoot reads a file of an image, which may have put anything there: links stay inside root, and what is not a
// regular file counts as absent.
func parseInRoot[T any](root, name string, parse func(io.Reader) ([]T, error)) ([]T, error) {
	path, err := continuity.RootPath(root, name)
	if err != nil {
		return nil, err
	}
	if info, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	entries, err := parse(io.LimitReader(file, maxAccountFile))
	return entries, errors.Join(err, file.Close())
}
