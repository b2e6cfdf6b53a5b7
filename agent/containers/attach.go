package containers

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"
)

// A client that is attachBacklog writes behind holds up the container's output, and after attachPatience is dropped.
const (
	attachBacklog  = 16
	attachPatience = 10 * time.Second
)

var errTooSlow = errors.New("detached, because the container's output was not read")

// Attach connects a client to the container's program, until that exits or the client's input ends.
// A container with stdinOnce instead has its own input ended then, and the client sees the rest of its output.
func (c *Container) Attach(ctx context.Context, streams Streams) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l := c.audience.join()
	defer c.audience.leave(l, nil)
	if c.TTY {
		go c.relayResizes(ctx, "", streams.Resize)
	}
	if streams.Stdin != nil && c.Stdin {
		go func() {
			c.feed(ctx, "", c.pipes, streams.Stdin, c.StdinOnce)
			if !c.StdinOnce {
				cancel()
			}
		}()
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case part := <-l.output:
			if err := part.deliver(streams); err != nil {
				return err
			}
		case <-l.left.Done():
			if len(l.output) > 0 {
				continue
			}
			if cause := context.Cause(l.left); errors.Is(cause, errTooSlow) {
				return cause
			}
			return nil
		}
	}
}

type chunk struct {
	stderr bool
	output []byte
}

func (c chunk) deliver(streams Streams) (err error) {
	to := streams.Stdout
	if c.stderr {
		to = streams.Stderr
	}
	if to != nil {
		_, err = to.Write(c.output)
	}
	return err
}

type listener struct {
	output chan chunk
	left   context.Context // only a signal with a cause
	leave  context.CancelCauseFunc
}

// audience is the clients attached to a container.
type audience struct {
	mu        sync.Mutex
	listeners []*listener // replaced, never changed in place
	over      bool
}

func (a *audience) join() *listener {
	l := &listener{output: make(chan chunk, attachBacklog)}
	l.left, l.leave = context.WithCancelCause(context.Background())
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.over {
		l.leave(nil)
	}
	a.listeners = append(slices.Clone(a.listeners), l)
	return l
}

func (a *audience) leave(l *listener, cause error) {
	l.leave(cause)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.listeners = slices.DeleteFunc(slices.Clone(a.listeners), func(other *listener) bool { return other == l })
}

// dismiss says that there will be no more output.
func (a *audience) dismiss() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.over = true
	for _, l := range a.listeners {
		l.leave(nil)
	}
}

func (a *audience) stream(stderr bool) io.Writer { return broadcast{a, stderr} }

type broadcast struct {
	*audience
	stderr bool
}

func (b broadcast) Write(output []byte) (int, error) {
	b.mu.Lock()
	listeners := b.listeners
	b.mu.Unlock()
	for _, l := range listeners {
		select {
		case l.output <- chunk{b.stderr, bytes.Clone(output)}:
		case <-l.left.Done():
		case <-time.After(attachPatience):
			b.leave(l, errTooSlow)
		}
	}
	return len(output), nil
}
