package streams

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	"k8s.io/utils/exec"

	"wake/agent/containers"
)

const (
	// idleTimeout ends a session in which nothing at all is sent.
	idleTimeout  = 4 * time.Hour
	setupTimeout = remotecommand.DefaultStreamCreationTimeout
)

func (s *Server) serveExec(w http.ResponseWriter, r *http.Request) {
	command := r.URL.Query()["command"]
	if len(command) == 0 {
		refuse(w, errors.New("you must specify at least one command for the container"))
		return
	}
	if target, options, ok := s.session(w, r); ok {
		remotecommand.ServeExec(w, r, target, "", "", "", command, options, idleTimeout, setupTimeout, remotecommand.SupportedStreamingProtocols)
	}
}

func (s *Server) serveAttach(w http.ResponseWriter, r *http.Request) {
	if target, options, ok := s.session(w, r); ok {
		remotecommand.ServeAttach(w, r, target, "", "", "", options, idleTimeout, setupTimeout, remotecommand.SupportedStreamingProtocols)
	}
}

// session finds what a request is for, or else refuses it.
func (s *Server) session(w http.ResponseWriter, r *http.Request) (target session, options *remotecommand.Options, ok bool) {
	options, err := remotecommand.NewOptions(r)
	if err == nil {
		target.container, err = s.Pods.Running(podOf(r), r.PathValue("container"))
	}
	if err != nil {
		refuse(w, err)
	}
	return target, options, err == nil
}

// session adapts a container to package remotecommand.
type session struct{ container *containers.Container }

func (s session) ExecInContainer(ctx context.Context, _, _, _ string, command []string, in io.Reader, out, errOut io.WriteCloser,
	tty bool, resize <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	code, err := s.container.Exec(ctx, command, streamsOf(ctx, in, out, errOut, tty, resize))
	if err == nil && code != 0 {
		return exec.CodeExitError{Err: fmt.Errorf("exit code %d", code), Code: code}
	}
	return err
}

func (s session) AttachContainer(ctx context.Context, _, _, _ string, in io.Reader, out, errOut io.WriteCloser,
	tty bool, resize <-chan remotecommand.TerminalSize,
) error {
	return s.container.Attach(ctx, streamsOf(ctx, in, out, errOut, tty, resize))
}

func streamsOf(ctx context.Context, in io.Reader, out, errOut io.Writer, tty bool, resize <-chan remotecommand.TerminalSize) containers.Streams {
	streams := containers.Streams{Stdin: in, Stdout: out, Stderr: errOut, TTY: tty}
	if resize == nil {
		return streams
	}
	sizes := make(chan containers.Size)
	streams.Resize = sizes
	go func() {
		defer close(sizes)
		for size := range resize { // closed with the connection
			select {
			case sizes <- containers.Size{Width: size.Width, Height: size.Height}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return streams
}
