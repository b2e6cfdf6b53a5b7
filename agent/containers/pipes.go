package containers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/containerd/fifo"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	// pipeBytes is how much output waits in memory while no agent runs. Only what is filled is allocated.
	pipeBytes = 1 << 20
	// strayPatience is how long a silent pipe is still read after its process has exited: a child may hold it for ever.
	strayPatience = time.Second
)

// pipes are the named pipes between the agent and the shim, for one process. A path is empty if there is no such pipe.
// The shim holds both ends of each, so the agent can go and come back without breaking them.
type pipes struct {
	stdin, stdout, stderr string

	outputs []*os.File // stdout, then stderr
	exited  atomic.Bool
}

func pipesAt(dir, prefix string, stdin, tty bool) *pipes {
	p := &pipes{stdout: filepath.Join(dir, prefix+"stdout")}
	if stdin {
		p.stdin = filepath.Join(dir, prefix+"stdin")
	}
	if !tty {
		p.stderr = filepath.Join(dir, prefix+"stderr")
	}
	return p
}

// open makes the pipes that are missing, and holds the outputs so that the shim's opening them does not block.
func (p *pipes) open() error {
	for _, path := range []string{p.stdin, p.stdout, p.stderr} {
		if path == "" {
			continue
		}
		if err := unix.Mkfifo(path, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("cannot create the pipe %s: %w", path, err)
		}
		if path == p.stdin {
			continue
		}
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("cannot open the pipe %s: %w", path, err)
		}
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, pipeBytes) // the default size works too
		p.outputs = append(p.outputs, os.NewFile(uintptr(fd), path))
	}
	return nil
}

// copy starts copying the outputs. The shim must have opened them, or they read as ended.
func (p *pipes) copy(stdout, stderr io.Writer) *errgroup.Group {
	var copying errgroup.Group
	for i, pipe := range p.outputs {
		copying.Go(func() error { return p.relay(pipe, []io.Writer{stdout, stderr}[i]) })
	}
	return &copying
}

func (p *pipes) relay(pipe *os.File, to io.Writer) error {
	buffer := make([]byte, 8<<10)
	for {
		if p.exited.Load() {
			_ = pipe.SetReadDeadline(time.Now().Add(strayPatience)) // fails only if closed, as the read then does
		}
		n, err := pipe.Read(buffer)
		if errors.Is(err, io.EOF) || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, os.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return err
		}
	}
}

// drain waits for what an exited process wrote to be copied, and closes the pipes.
func (p *pipes) drain(ctx context.Context, copying *errgroup.Group) error {
	defer p.close()
	defer context.AfterFunc(ctx, p.close)()
	p.exited.Store(true)
	for _, pipe := range p.outputs {
		_ = pipe.SetReadDeadline(time.Now().Add(strayPatience)) // as in relay
	}
	return copying.Wait()
}

// feed copies input to the process, until either ends.
func (p *pipes) feed(ctx context.Context, input io.Reader) error {
	pipe, err := fifo.OpenFifo(ctx, p.stdin, unix.O_WRONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(pipe, input)
	return errors.Join(err, pipe.Close())
}

// close may be called more than once.
func (p *pipes) close() {
	for _, pipe := range p.outputs {
		_ = pipe.Close() // nothing is lost by closing what is only read
	}
}

func (p *pipes) remove() error {
	p.close()
	return errors.Join(os.RemoveAll(p.stdin), os.RemoveAll(p.stdout), os.RemoveAll(p.stderr))
}
