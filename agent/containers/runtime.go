// Package containers runs containers with containerd.
//
// containerd's records are all that is kept about a container, so a new agent finds again what an earlier one started.
// Each write to them is an fsync: a start makes one record and one snapshot, and no lease.
package containers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/pkg/namespaces"
	"golang.org/x/sync/semaphore"
	"k8s.io/utils/lru"
)

// Namespace is the containerd namespace, and the cgroup, that holds all of Wake's containers.
const Namespace = "wake"

// callTimeout bounds the work that is not abandoned when its caller gives up, since half of it would leave debris.
const callTimeout = 2 * time.Minute

// Config says where containerd is, or where to run one.
type Config struct {
	// Dir is for what lasts, and RunDir for what must not outlive a boot. RunDir holds a socket, so it has to be short.
	Dir, RunDir string
	// Address is the socket of an existing containerd. If it is empty, a private one is run.
	Address string
}

// Runtime is a connection to containerd.
type Runtime struct {
	config  Config
	daemon  *daemon // nil unless it is private
	client  *containerd.Client
	version string
	host    host
	rootfs  rootfs
	// slots bounds the containers being created: beyond the number of cores, each only slows the others.
	slots  *semaphore.Weighted
	images *lru.Cache // of *image, by digest
}

// Open connects to containerd, after starting it if it is private.
func Open(ctx context.Context, config Config) (*Runtime, error) {
	r := &Runtime{config: config, slots: semaphore.NewWeighted(int64(2 * runtime.NumCPU())), images: lru.New(64)}
	if err := r.open(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Runtime) open(ctx context.Context) (err error) {
	if err := errors.Join(os.MkdirAll(r.config.Dir, 0o700), os.MkdirAll(r.runDir(""), 0o700)); err != nil {
		return fmt.Errorf("cannot create the folders for containers: %w", err)
	}
	if r.host, err = prepareHost(); err != nil {
		return err
	}
	if err := r.installConfidentialRunc(); err != nil {
		return err
	}
	address := r.config.Address
	if address == "" {
		if r.daemon, err = startDaemon(ctx, r.config); err != nil {
			return err
		}
		address = r.daemon.address
	}
	if r.client, err = connect(address); err != nil {
		return fmt.Errorf("cannot connect to containerd at %s: %w", address, err)
	}
	ctx, cancel := context.WithTimeout(ctx, daemonStartTimeout)
	defer cancel()
	version, err := r.client.Version(ctx)
	if err != nil {
		return fmt.Errorf("containerd at %s does not answer: %w", address, err)
	}
	r.version = version.Version
	r.rootfs, err = r.chooseRootfs(ctx)
	return err
}

// Close disconnects, and stops a private containerd. Containers keep running.
func (r *Runtime) Close() (err error) {
	if r.client != nil {
		err = r.client.Close()
	}
	if r.daemon != nil {
		r.daemon.stop()
	}
	return err
}

// Client is the connection itself. Its default namespace is Namespace.
func (r *Runtime) Client() *containerd.Client { return r.client }

// Snapshotter names the snapshotter that images must be unpacked for.
func (r *Runtime) Snapshotter() string { return r.rootfs.snapshotter }

// Version is containerd's.
func (r *Runtime) Version() string { return r.version }

// Ping fails unless containerd answers.
func (r *Runtime) Ping(ctx context.Context) error {
	_, err := r.client.Version(ctx)
	return err
}

// runDir holds a container's pipes and its full OCI spec.
func (r *Runtime) runDir(id string) string { return filepath.Join(r.config.RunDir, "containers", id) }

// uninterrupted derives a context that outlasts ctx, for at most callTimeout.
func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(namespaces.WithNamespace(context.WithoutCancel(ctx), Namespace), callTimeout)
}
