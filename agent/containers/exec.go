package containers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/containerd/containerd/api/services/tasks/v1"
	"github.com/containerd/errdefs/pkg/errgrpc"
	"github.com/containerd/typeurl/v2"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// Streams connect a client to a process. Any may be nil.
type Streams struct {
	// Stdin is read until it ends, which the caller must see to once the call has returned.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	TTY            bool
	Resize         <-chan Size
}

// Size is a terminal's, in characters.
type Size struct{ Width, Height uint16 }

// Exec runs a command in the container, as its user and with its environment, and gives the exit code.
// The command is killed if ctx ends, or if its output can no longer be delivered.
func (c *Container) Exec(ctx context.Context, command []string, streams Streams) (code int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	id := newID()
	pipes := pipesAt(c.runtime.runDir(c.ID), id+".", streams.Stdin != nil, streams.TTY)
	defer c.removeExec(ctx, id)
	defer func() { err = errors.Join(err, pipes.remove()) }()
	if err := c.startExec(ctx, id, command, pipes, streams.TTY); err != nil {
		return 0, errgrpc.ToNative(err)
	}
	copying := pipes.copy(cancelling{streams.Stdout, cancel}, cancelling{streams.Stderr, cancel})
	go c.relayResizes(ctx, id, streams.Resize)
	if streams.Stdin != nil {
		go c.feed(ctx, id, pipes, streams.Stdin, true)
	}
	exit, err := c.awaitExit(ctx, id)
	if err != nil {
		return 0, errors.Join(context.Cause(ctx), pipes.drain(ctx, copying), c.killExec(ctx, id))
	}
	if exit.Lost {
		err = errors.New("the container has gone")
	}
	return int(exit.Code), errors.Join(err, pipes.drain(ctx, copying))
}

func (c *Container) startExec(ctx context.Context, id string, command []string, pipes *pipes, tty bool) error {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	process, err := c.process()
	if err != nil {
		return err
	}
	process.Args, process.Terminal = command, tty
	if tty && !slices.ContainsFunc(process.Env, func(entry string) bool { return strings.HasPrefix(entry, "TERM=") }) {
		process.Env = append(process.Env, "TERM=xterm")
	}
	spec, err := typeurl.MarshalAnyToProto(process)
	if err != nil {
		return err
	}
	if err := pipes.open(); err != nil {
		return err
	}
	service := c.runtime.client.TaskService()
	_, err = service.Exec(ctx, &tasks.ExecProcessRequest{
		ContainerID: c.ID, ExecID: id, Spec: spec, Terminal: tty, Stdin: pipes.stdin, Stdout: pipes.stdout, Stderr: pipes.stderr,
	})
	if err == nil {
		_, err = service.Start(ctx, &tasks.StartRequest{ContainerID: c.ID, ExecID: id})
	}
	return err
}

func (c *Container) process() (*specs.Process, error) {
	var spec struct{ Process specs.Process }
	text, err := os.ReadFile(filepath.Join(c.runtime.runDir(c.ID), specFile))
	if err == nil {
		err = json.Unmarshal(text, &spec)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the spec of container %s: %w", c.Name, err)
	}
	return &spec.Process, nil
}

func (c *Container) killExec(ctx context.Context, id string) error {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	if err := c.signal(ctx, id, syscall.SIGKILL); err != nil {
		return err
	}
	_, err := c.awaitExit(ctx, id)
	return err
}

func (c *Container) removeExec(ctx context.Context, id string) {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	_, err := c.runtime.client.TaskService().DeleteProcess(ctx, &tasks.DeleteProcessRequest{ContainerID: c.ID, ExecID: id})
	if err != nil && !absent(err) {
		// The command's own outcome stands, and the shim forgets the process with the container.
		slog.Debug("cannot remove a finished command", "pod", c.PodName, "container", c.Name, "error", err)
	}
}

// feed passes a client's input to a process and, if it is the last, then ends the process's input.
// A process is free to exit without reading, so failures are no errors.
func (c *Container) feed(ctx context.Context, execID string, pipes *pipes, input io.Reader, last bool) {
	err := pipes.feed(ctx, input)
	if last {
		ctx, cancel := uninterrupted(ctx)
		defer cancel()
		_, failure := c.runtime.client.TaskService().CloseIO(ctx, &tasks.CloseIORequest{ContainerID: c.ID, ExecID: execID, Stdin: true})
		err = errors.Join(err, failure)
	}
	if err != nil {
		slog.Debug("input was not delivered", "pod", c.PodName, "container", c.Name, "error", err)
	}
}

func (c *Container) relayResizes(ctx context.Context, execID string, sizes <-chan Size) {
	for {
		select {
		case <-ctx.Done():
			return
		case size, open := <-sizes:
			if !open {
				return
			}
			request := &tasks.ResizePtyRequest{ContainerID: c.ID, ExecID: execID, Width: uint32(size.Width), Height: uint32(size.Height)}
			if _, err := c.runtime.client.TaskService().ResizePty(ctx, request); err != nil {
				slog.Debug("cannot resize a terminal", "pod", c.PodName, "container", c.Name, "error", err)
			}
		}
	}
}

// cancelling ends a context when its writer fails. With no writer, it discards.
type cancelling struct {
	to     io.Writer
	cancel context.CancelCauseFunc
}

func (w cancelling) Write(output []byte) (int, error) {
	if w.to != nil {
		if _, err := w.to.Write(output); err != nil {
			w.cancel(err)
		}
	}
	return len(output), nil
}
