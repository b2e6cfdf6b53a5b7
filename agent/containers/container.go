package containers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/containerd/containerd/api/services/tasks/v1"
	"github.com/containerd/containerd/api/types/task"
	"github.com/containerd/errdefs"
	"github.com/containerd/errdefs/pkg/errgrpc"
	"github.com/opencontainers/runtime-spec/specs-go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"
)

// identityLabel holds a container's Identity, as JSON.
const identityLabel = "wake.identity"

// retryPause separates the tries of a call that has to succeed in the end.
const retryPause = 200 * time.Millisecond

// Identity is what stays true of a container for its whole life.
type Identity struct {
	ID        string    `json:"-"`
	Pod       types.UID `json:"podUID"`
	Namespace string    `json:"namespace"`
	PodName   string    `json:"pod"`
	Name      string    `json:"container"`
	Attempt   int32     `json:"attempt"`
	ImageName string    `json:"image,omitempty"`
	ImageID   string    `json:"imageID,omitempty"`
	// User is known only to the agent that created the container: its groups could overflow a label.
	User       specs.User     `json:"-"`
	StopSignal syscall.Signal `json:"stopSignal"`
	TTY        bool           `json:"tty,omitempty"`
	Stdin      bool           `json:"stdin,omitempty"`
	StdinOnce  bool           `json:"stdinOnce,omitempty"`
}

// Container is one run of a pod's container.
type Container struct {
	Identity
	PID uint32

	runtime  *Runtime
	pipes    *pipes
	audience audience
}

func (r *Runtime) container(identity Identity) *Container {
	return &Container{Identity: identity, runtime: r, pipes: pipesAt(r.runDir(identity.ID), "", identity.Stdin, identity.TTY)}
}

// Found is a container that an earlier agent left.
type Found struct {
	*Container
	Created time.Time
	// Started is false if its program never ran, or if the machine has booted since.
	Started bool
}

// List finds all of Wake's containers. Those that were started are ready for Wait.
func (r *Runtime) List(ctx context.Context) ([]Found, error) {
	records, err := r.client.ContainerService().List(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot list containers: %w", err)
	}
	var all []Found
	for _, record := range records {
		identity := Identity{ID: record.ID}
		if json.Unmarshal([]byte(record.Labels[identityLabel]), &identity) != nil {
			continue // somebody else's
		}
		found := Found{Container: r.container(identity), Created: record.CreatedAt}
		if err := found.load(ctx); err != nil {
			return nil, fmt.Errorf("cannot adopt container %s of pod %s/%s: %w", identity.Name, identity.Namespace, identity.PodName, err)
		}
		all = append(all, found)
	}
	return all, nil
}

func (f *Found) load(ctx context.Context) error {
	answer, err := f.runtime.client.TaskService().Get(ctx, &tasks.GetRequest{ContainerID: f.ID})
	if absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	f.PID = answer.Process.Pid
	if f.Started = answer.Process.Status != task.Status_CREATED && exists(f.runtime.runDir(f.ID)); !f.Started {
		return nil
	}
	return f.pipes.open()
}

// Exit is how a container ended.
type Exit struct {
	Code        int32
	At          time.Time
	OutOfMemory bool
	// Lost means that containerd no longer knows the process, so there is no Code.
	Lost bool
}

// Wait copies a started container's output until it has exited and all is copied. It fails only when ctx ends.
// While nobody waits, output gathers in pipes, and the container blocks once they are full.
func (c *Container) Wait(ctx context.Context, stdout, stderr io.Writer) (Exit, error) {
	copying := c.pipes.copy(io.MultiWriter(stdout, c.audience.stream(false)), io.MultiWriter(stderr, c.audience.stream(true)))
	defer c.audience.dismiss()
	exit, err := c.awaitExit(ctx, "")
	if err != nil {
		c.pipes.close()
	}
	if failure := c.pipes.drain(ctx, copying); failure != nil && err == nil {
		slog.Warn("lost some of a container's output", "pod", c.PodName, "container", c.Name, "error", failure)
	}
	exit.OutOfMemory = exit.Code != 0 && c.runtime.host.ranOutOfMemory(c.ID)
	return exit, err
}

// awaitExit waits for the container's program or, given its id, for another process in it. It outlasts containerd's restarts.
func (c *Container) awaitExit(ctx context.Context, execID string) (Exit, error) {
	for {
		answer, err := c.runtime.client.TaskService().Wait(ctx, &tasks.WaitRequest{ContainerID: c.ID, ExecID: execID})
		if err == nil {
			return Exit{Code: int32(answer.ExitStatus), At: answer.ExitedAt.AsTime()}, nil
		}
		if absent(err) {
			return Exit{At: time.Now(), Lost: true}, nil
		}
		select {
		case <-ctx.Done():
			return Exit{}, ctx.Err()
		case <-time.After(retryPause):
		}
	}
}

// Terminate asks the container to stop, with the signal that it or its image names.
func (c *Container) Terminate(ctx context.Context) error { return c.signal(ctx, "", c.StopSignal) }

// Kill ends the container at once.
func (c *Container) Kill(ctx context.Context) error { return c.signal(ctx, "", syscall.SIGKILL) }

func (c *Container) signal(ctx context.Context, execID string, signal syscall.Signal) error {
	_, err := c.runtime.client.TaskService().Kill(ctx, &tasks.KillRequest{ContainerID: c.ID, ExecID: execID, Signal: uint32(signal)})
	if err != nil && !absent(err) {
		return fmt.Errorf("cannot signal container %s: %w", c.Name, errgrpc.ToNative(err))
	}
	return nil
}

// Remove takes away whatever there is of the container, killing it if need be. containerd then collects its snapshot.
func (c *Container) Remove(ctx context.Context) error {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	c.pipes.close()
	err := c.removeTask(ctx)
	if err == nil {
		err = c.runtime.client.ContainerService().Delete(ctx, c.ID)
	}
	if err != nil && !absent(err) {
		return fmt.Errorf("cannot remove container %s: %w", c.Name, err)
	}
	return os.RemoveAll(c.runtime.runDir(c.ID))
}

func (c *Container) removeTask(ctx context.Context) error {
	remove := func() error {
		_, err := c.runtime.client.TaskService().Delete(ctx, &tasks.DeleteTaskRequest{ContainerID: c.ID})
		if absent(err) {
			return nil
		}
		return err
	}
	if remove() == nil {
		return nil
	}
	if err := c.Kill(ctx); err != nil {
		return err
	}
	if _, err := c.awaitExit(ctx, ""); err != nil {
		return err
	}
	return remove()
}

func absent(err error) bool {
	return status.Code(err) == codes.NotFound || errors.Is(err, errdefs.ErrNotFound)
}

func unreachable(err error) bool { return status.Code(err) == codes.Unavailable }
