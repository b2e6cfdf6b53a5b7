package images

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/core/content"
	"github.com/containerd/containerd/v2/core/images"
	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Find gives an image that the node has, unpacked and ready to run, and keeps it from collection for a while.
// For an image that was found before, it costs one call to containerd.
func (s *Store) Find(ctx context.Context, name string) (containerd.Image, error) {
	ref, err := parseName(name)
	if err != nil {
		return nil, err
	}
	record, err := s.use(ctx, ref.String())
	if pinned, ok := ref.(reference.Canonical); ok && errdefs.IsNotFound(err) {
		record, err = s.useTagged(ctx, pinned)
	}
	var image *readyImage
	if err == nil {
		image, err = s.prepare(ctx, record)
	}
	switch {
	case errdefs.IsNotFound(err): // also if only some content is gone, which a pull mends
		return nil, fmt.Errorf("%w: %s", ErrAbsent, ref)
	case err != nil:
		return nil, fmt.Errorf("inspecting image %s: %w", ref, err)
	}
	return image, nil
}

// use marks an image as used before it reads it, so that a collection either spares it or has already removed it.
func (s *Store) use(ctx context.Context, name string) (images.Image, error) {
	s.touch(name)
	return s.client.ImageService().Get(ctx, name)
}

func (s *Store) touch(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastUsed[name] = time.Now()
}

// useTagged finds a digest among the tags of its repository.
func (s *Store) useTagged(ctx context.Context, ref reference.Canonical) (images.Image, error) {
	records, err := s.client.ImageService().List(ctx, "target.digest=="+ref.Digest().String())
	if err != nil {
		return images.Image{}, err
	}
	for _, listed := range records {
		if !strings.HasPrefix(listed.Name, ref.Name()+":") {
			continue
		}
		// The tag may have moved since the list.
		if record, err := s.use(ctx, listed.Name); err != nil || record.Target.Digest == ref.Digest() {
			return record, err
		}
	}
	return images.Image{}, errdefs.ErrNotFound
}

// prepare unpacks an image if need be. While its record is unchanged, containerd keeps the content and the snapshot.
func (s *Store) prepare(ctx context.Context, record images.Image) (*readyImage, error) {
	s.mu.Lock()
	known := s.ready[record.Name]
	s.mu.Unlock()
	if known != nil && known.Target().Digest == record.Target.Digest && known.Metadata().CreatedAt.Equal(record.CreatedAt) {
		return known, nil
	}
	image := &readyImage{Image: containerd.NewImage(s.client, record)}
	unpacked, err := image.IsUnpacked(ctx, s.config.Snapshotter)
	if err == nil && !unpacked {
		err = image.Unpack(ctx, s.config.Snapshotter)
	}
	if err == nil {
		err = image.load(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ready[record.Name] = image
	return image, nil
}

// readyImage answers from memory what every start of a container asks, and containerd takes several calls to tell.
type readyImage struct {
	containerd.Image
	config ocispec.Descriptor
}

func (i *readyImage) load(ctx context.Context) (err error) {
	if i.config, err = i.Image.Config(ctx); err != nil {
		return err
	}
	// Later reads through this descriptor take its Data instead of asking containerd.
	i.config.Data, err = content.ReadBlob(ctx, i.ContentStore(), i.config)
	return err
}

// Config describes the image's configuration, and holds it inline.
func (i *readyImage) Config(context.Context) (ocispec.Descriptor, error) { return i.config, nil }

// Spec gives a copy of the image's configuration.
func (i *readyImage) Spec(context.Context) (ocispec.Image, error) {
	var spec ocispec.Image
	if err := json.Unmarshal(i.config.Data, &spec); err != nil {
		return spec, fmt.Errorf("decoding the configuration of image %s: %w", i.Name(), err)
	}
	return spec, nil
}
