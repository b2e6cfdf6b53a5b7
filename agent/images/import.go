package images

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/core/content"
	"github.com/containerd/containerd/v2/core/images"
	imagearchive "github.com/containerd/containerd/v2/core/images/archive"
	"github.com/containerd/containerd/v2/pkg/archive/compression"
	"github.com/containerd/errdefs"
	"github.com/containerd/platforms"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Import loads the named images of an OCI or "docker save" archive, compressed or not, and gives their full names.
// No name is added or moved unless all of the images can run here. Imported images are never collected.
func (s *Store) Import(ctx context.Context, archive io.Reader) ([]string, error) {
	// containerd names an upload after its path in the archive, and all archives have some paths in common.
	if err := s.importing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.importing.Release(1)

	var names []string
	err := s.leased(quietly(ctx), func(ctx context.Context) error {
		records, err := s.ingest(ctx, archive)
		if err != nil {
			return err
		}
		for _, record := range records {
			if err := s.unpackImported(ctx, record); err != nil {
				return fmt.Errorf("%w: %s: %w", ErrInvalidArchive, record.Name, err)
			}
		}
		for _, record := range records {
			if err := s.name(ctx, record); err != nil {
				return fmt.Errorf("naming image %s: %w", record.Name, err)
			}
			names = append(names, record.Name)
		}
		return nil
	})
	return names, err
}

// ingest copies an archive into the content store, and gives the images that it names.
func (s *Store) ingest(ctx context.Context, archive io.Reader) ([]images.Image, error) {
	store := s.client.ContentStore()
	if err := abortUploads(ctx, store); err != nil {
		return nil, fmt.Errorf("clearing away an earlier import: %w", err)
	}
	index, err := readIndex(ctx, store, archive)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; give the whole output of \"docker save\", or a tar of an OCI layout", ErrInvalidArchive, err)
	}
	return namedImages(index)
}

// abortUploads drops what an interrupted import left. containerd would resume it, with another archive's bytes.
func abortUploads(ctx context.Context, store content.Store) error {
	uploads, err := store.ListStatuses(ctx, `ref~="^tar-"`)
	for _, upload := range uploads {
		if failure := store.Abort(ctx, upload.Ref); !errdefs.IsNotFound(failure) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func readIndex(ctx context.Context, store content.Store, archive io.Reader) (ocispec.Index, error) {
	var index ocispec.Index
	plain, err := compression.DecompressStream(archive)
	if err != nil {
		return index, err
	}
	defer func() { _ = plain.Close() }()
	descriptor, err := imagearchive.ImportIndex(ctx, store, plain)
	if err != nil {
		return index, err
	}
	encoded, err := content.ReadBlob(ctx, store, descriptor)
	if err != nil {
		return index, err
	}
	err = json.Unmarshal(encoded, &index)
	return index, err
}

// namedImages gives one image for each name in an index. Of several under one name, it prefers this node's platform.
func namedImages(index ocispec.Index) ([]images.Image, error) {
	var records []images.Image
	for _, target := range index.Manifests {
		name := target.Annotations[images.AnnotationImageName]
		// OCI's own annotation holds a whole name from some tools, and only the tag from others.
		if ref := target.Annotations[ocispec.AnnotationRefName]; name == "" && strings.ContainsAny(ref, "/:") {
			name = ref
		}
		if name == "" {
			continue
		}
		ref, err := parseName(name)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInvalidArchive, err)
		}
		i := slices.IndexFunc(records, func(other images.Image) bool { return other.Name == ref.String() })
		if i < 0 {
			records = append(records, images.Image{Name: ref.String(), Target: target})
		} else if target.Platform != nil && platforms.DefaultStrict().Match(*target.Platform) {
			records[i].Target = target
		}
	}
	if len(records) == 0 {
		return nil, fmt.Errorf("%w: no image in it has a name; save it by name, as in \"docker save NAME:TAG\"", ErrInvalidArchive)
	}
	return records, nil
}

// unpackImported checks that an image is whole and for this platform, and ties its content together so that it is kept.
func (s *Store) unpackImported(ctx context.Context, record images.Image) error {
	store, here := s.client.ContentStore(), platforms.Default()
	image := containerd.NewImage(s.client, record)
	spec, err := image.Spec(ctx)
	if err != nil {
		return err
	}
	if spec.Architecture != "" && !here.Match(spec.Platform) {
		return fmt.Errorf("it is for %s, and this node is %s", platforms.Format(spec.Platform), platforms.DefaultString())
	}
	children := images.SetChildrenLabels(store, images.ChildrenHandler(store))
	if err := images.Walk(ctx, images.LimitManifests(images.FilterPlatforms(children, here), here, 1), record.Target); err != nil {
		return err
	}
	if err := image.Unpack(ctx, s.config.Snapshotter); !errdefs.IsNotFound(err) {
		return err
	}
	return errors.New("a layer is missing or damaged; save the image again")
}

// name points a name at an image, and drops any labels that it had.
func (s *Store) name(ctx context.Context, record images.Image) error {
	s.touch(record.Name)
	_, err := s.client.ImageService().Create(ctx, record)
	if errdefs.IsAlreadyExists(err) {
		_, err = s.client.ImageService().Update(ctx, record)
	}
	return err
}
