// Package images keeps a node's container images in containerd: it finds, pulls, imports and collects them.
// It uses only the services that containerd 1.6 has, so fetching runs in this process.
package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/core/leases"
	"github.com/containerd/containerd/v2/defaults"
	"github.com/containerd/log"
	"github.com/distribution/reference"
	"github.com/sirupsen/logrus"
	"golang.org/x/sync/semaphore"
)

var (
	// ErrAbsent means that the node does not have the image.
	ErrAbsent = errors.New("image is not present")
	// ErrInvalidName means that no image can have that name.
	ErrInvalidName = errors.New("invalid image name")
	// ErrInvalidArchive means that what was given to Import is at fault.
	ErrInvalidArchive = errors.New("invalid image archive")
)

// Config is what a Store needs to know of its node.
type Config struct {
	// Mirrors lists, for a registry's host, the URLs to try before it.
	Mirrors map[string][]string
	// Snapshotter is the one that containers use. Empty means containerd's default.
	Snapshotter string
	// Root is a path on the filesystem that holds the images, whose use decides when they are collected.
	Root string
}

// Store is the images in a client's default namespace. It is safe for concurrent use.
type Store struct {
	client *containerd.Client
	config Config

	transport http.RoundTripper
	pulls     flights
	downloads *semaphore.Weighted
	importing *semaphore.Weighted

	// mu guards the maps, which are by full name. Every collection drops from them what containerd does not have.
	mu       sync.Mutex
	ready    map[string]*readyImage
	lastUsed map[string]time.Time
}

// New gives the store. It does not contact containerd.
func New(client *containerd.Client, config Config) *Store {
	config.Snapshotter = cmp.Or(config.Snapshotter, defaults.DefaultSnapshotter)
	return &Store{
		client:    client,
		config:    config,
		transport: newTransport(stallTimeout),
		downloads: semaphore.NewWeighted(maxDownloads),
		importing: semaphore.NewWeighted(1),
		ready:     map[string]*readyImage{},
		lastUsed:  map[string]time.Time{},
	}
}

// parseName completes a name as in a manifest: "nginx" is docker.io/library/nginx:latest. A digest displaces a tag.
func parseName(name string) (reference.Named, error) {
	ref, err := reference.ParseDockerRef(name)
	if err != nil {
		return nil, fmt.Errorf("%w %q: %w", ErrInvalidName, name, err)
	}
	return ref, nil
}

// leased runs work under a lease, which keeps containerd from collecting content that no image refers to yet.
// The lease is released even if ctx ends, and expires by itself if this process dies.
func (s *Store) leased(ctx context.Context, work func(context.Context) error, release ...leases.DeleteOpt) error {
	service := s.client.LeasesService()
	lease, err := service.Create(ctx, leases.WithRandomID(), leases.WithExpiration(24*time.Hour))
	if err != nil {
		return fmt.Errorf("taking a lease from containerd: %w", err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		if err := service.Delete(ctx, lease, release...); err != nil {
			slog.WarnContext(ctx, "cannot release a containerd lease", "lease", lease.ID, "error", err)
		}
	}()
	return work(leases.WithLease(ctx, lease.ID))
}

// sweep has containerd delete now whatever nothing refers to. Releasing a lease is the way to ask for that.
func (s *Store) sweep(ctx context.Context) error {
	return s.leased(ctx, func(context.Context) error { return nil }, leases.SynchronousDelete)
}

// quietly keeps containerd's client from logging, in a format of its own, the errors that it also returns.
func quietly(ctx context.Context) context.Context {
	return log.WithLogger(ctx, logrus.NewEntry(&logrus.Logger{Out: io.Discard, Level: logrus.PanicLevel}))
}
