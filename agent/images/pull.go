package images

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/core/remotes"
	"github.com/containerd/containerd/v2/core/transfer"
	"github.com/containerd/errdefs"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
)

const (
	// maxDownloads bounds the images that are downloaded at once, and maxLayerDownloads the layers of each.
	maxDownloads      = 4
	maxLayerDownloads = 3
	// maxReason bounds, in bytes, what one registry can put into an error.
	maxReason = 400

	// pulledLabel marks the images that can be had again, which are the only ones ever collected.
	pulledLabel = "wake/pulled"
)

// Pull gives the image that a name stands for now, and downloads it unless the node has it. It asks each mirror and then
// the registry, with each of the secrets' logins for that host. The error is one line, with what each of them said.
func (s *Store) Pull(ctx context.Context, name string, secrets []*corev1.Secret) (containerd.Image, error) {
	ref, err := parseName(name)
	if err != nil {
		return nil, err
	}
	ring, faults := newKeyring(secrets)
	from, err := sources(ref, s.config.Mirrors, ring)
	if err == nil {
		// The key holds the logins: no caller may succeed on another's, or fail for want of them.
		key := fmt.Sprintf("%s %#v", ref, from)
		err = s.pulls.do(ctx, key, func(ctx context.Context) error { return s.pullFromAny(ctx, ref.String(), from) })
	}
	if err != nil {
		for _, fault := range faults {
			err = fmt.Errorf("%w; %s", err, fault)
		}
		return nil, fmt.Errorf("failed to pull and unpack image %q: %w", ref, err)
	}
	return s.Find(ctx, ref.String())
}

func (s *Store) pullFromAny(ctx context.Context, name string, from []source) error {
	ctx = quietly(ctx)
	var reasons []string
	for _, source := range from {
		err := s.pullFrom(ctx, name, source.resolver(s.transport))
		if err == nil || ctx.Err() != nil {
			return err
		}
		reasons = append(reasons, source.name()+": "+reason(err))
	}
	return errors.New(strings.Join(slices.Compact(reasons), "; "))
}

func (s *Store) pullFrom(ctx context.Context, name string, resolver remotes.Resolver) error {
	// Resolving takes no download slot, so neither a dead registry nor a large download holds up an image that is here.
	_, target, err := resolver.Resolve(ctx, name)
	if errdefs.IsNotFound(err) {
		return errdefs.ErrNotFound
	}
	if err != nil {
		return err
	}
	if present, err := s.Find(ctx, name); err == nil && present.Target().Digest == target.Digest {
		return nil
	}
	if err := s.downloads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.downloads.Release(1)
	err = s.leased(ctx, func(ctx context.Context) error {
		_, err := s.client.Pull(ctx, name,
			containerd.WithResolver(resolved{resolver, target}),
			containerd.WithDownloadLimiter(semaphore.NewWeighted(maxLayerDownloads)),
			containerd.WithPullLabel(pulledLabel, "true"),
			containerd.WithPullSnapshotter(s.config.Snapshotter),
			containerd.WithPullUnpack)
		return err
	})
	if errdefs.IsFailedPrecondition(err) {
		// A blob had the wrong digest. If it stayed, the next try would resume it instead of downloading again.
		return errors.Join(err, s.sweep(ctx))
	}
	return err
}

// resolved is a resolver that has its answer already.
type resolved struct {
	remotes.Resolver
	target ocispec.Descriptor
}

func (r resolved) Resolve(_ context.Context, name string) (string, ocispec.Descriptor, error) {
	return name, r.target, nil
}

// SetOptions hands on the limit to downloads.
func (r resolved) SetOptions(options ...transfer.ImageResolverOption) {
	if configurable, ok := r.Resolver.(remotes.ResolverWithOptions); ok {
		configurable.SetOptions(options...)
	}
}

// passingDetail is what differs between two tries that fail alike: our end of a connection, and a snapshot's draft name.
var passingDetail = regexp.MustCompile(`\S+:\d+->|extract-\d+-\S+ `)

// reason makes an error fit for an event: one short line, the same each time, and without URLs, which may be signed.
func reason(err error) string {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	text := strings.Join(strings.Fields(passingDetail.ReplaceAllString(err.Error(), "")), " ")
	return strings.ToValidUTF8(text[:min(len(text), maxReason)], "")
}
