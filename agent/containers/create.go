package containers

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/containerd/containerd/api/services/tasks/v1"
	"github.com/containerd/containerd/v2/core/containers"
	"github.com/containerd/containerd/v2/plugins"
	"github.com/containerd/errdefs/pkg/errgrpc"
	"github.com/containerd/typeurl/v2"
	"github.com/moby/sys/signal"
	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

const specFile = "config.json"

// StartError says that a container was made, but that its program could not be started.
type StartError struct {
	error
	// Identity is that of the container, which is gone.
	Identity
}

func (e StartError) Unwrap() error { return e.error }

func newID() string {
	var id [32]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// Create makes a container, up to the moment before its program runs. After an error, nothing of it is left.
func (r *Runtime) Create(ctx context.Context, request Request) (*Container, error) {
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.slots.Release(1)
	ctx, cancel := uninterrupted(ctx)
	defer cancel()

	img, err := r.inspect(ctx, request.Image)
	if err != nil {
		return nil, err
	}
	id := newID()
	spec, err := specFor(ctx, id, request, img, r.host)
	if err != nil {
		return nil, err
	}
	stop, err := stopSignal(request.Container, img)
	if err != nil {
		return nil, ConfigError{err}
	}
	c := r.container(Identity{
		ID: id, Pod: request.Pod.UID, Namespace: request.Pod.Namespace, PodName: request.Pod.Name,
		Name: request.Container.Name, Attempt: request.Attempt, ImageName: request.ImageName, ImageID: request.ImageID,
		User: spec.Process.User, StopSignal: stop,
		TTY: request.Container.TTY, Stdin: request.Container.Stdin, StdinOnce: request.Container.StdinOnce,
	})
	record := containers.Container{Image: request.Image.Name(), Snapshotter: r.rootfs.snapshotter, SnapshotKey: id}
	if request.Confidential {
		if err := r.conceal(&record, *spec); err != nil {
			return nil, err
		}
	}
	if err := c.create(ctx, record, spec, img.snapshot); err != nil {
		return nil, errors.Join(err, c.Remove(ctx))
	}
	return c, nil
}

func stopSignal(c *corev1.Container, img *image) (syscall.Signal, error) {
	var own corev1.Signal
	if c.Lifecycle != nil {
		own = ptr.Deref(c.Lifecycle.StopSignal, "")
	}
	return signal.ParseSignal(cmp.Or(string(own), img.config.StopSignal, "SIGTERM"))
}

// create writes the record before the snapshot that it names, so that no lease is needed to keep that from being collected.
func (c *Container) create(ctx context.Context, record containers.Container, spec *specs.Spec, parent string) error {
	if err := c.register(ctx, record, spec); err != nil {
		return fmt.Errorf("cannot create the container: %w", err)
	}
	request := &tasks.CreateTaskRequest{ContainerID: c.ID, Terminal: c.TTY}
	if record.SnapshotKey != "" {
		mounts, err := c.runtime.client.SnapshotService(record.Snapshotter).Prepare(ctx, record.SnapshotKey, parent)
		if err != nil {
			return fmt.Errorf("cannot create the container's filesystem: %w", err)
		}
		request.Rootfs = c.runtime.rootfs.forTask(mounts)
	}
	if err := c.pipes.open(); err != nil {
		return err
	}
	request.Stdin, request.Stdout, request.Stderr = c.pipes.stdin, c.pipes.stdout, c.pipes.stderr
	created, err := c.runtime.client.TaskService().Create(ctx, request)
	if err != nil {
		return c.startError(err)
	}
	c.PID = created.Pid
	return nil
}

func (c *Container) register(ctx context.Context, record containers.Container, spec *specs.Spec) error {
	whole, err := typeurl.MarshalAny(spec)
	if err != nil {
		return err
	}
	identity, err := json.Marshal(c.Identity)
	if err != nil {
		return err
	}
	dir := c.runtime.runDir(c.ID)
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, specFile), whole.GetValue(), 0o600)); err != nil {
		return err
	}
	if record.Spec == nil {
		record.Spec = whole
	}
	record.ID, record.Runtime.Name, record.Labels = c.ID, plugins.RuntimeRuncV2, map[string]string{identityLabel: string(identity)}
	_, err = c.runtime.client.ContainerService().Create(ctx, record)
	return err
}

// Start runs the container's program.
func (c *Container) Start(ctx context.Context) error {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	if _, err := c.runtime.client.TaskService().Start(ctx, &tasks.StartRequest{ContainerID: c.ID}); err != nil {
		return c.startError(err)
	}
	return nil
}

// startError blames the container only if containerd was there to try.
func (c *Container) startError(err error) error {
	if unreachable(err) {
		return fmt.Errorf("containerd is not available: %w", err)
	}
	return StartError{errgrpc.ToNative(err), c.Identity}
}
