package pods

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"

	"wake/agent/containers"
	"wake/agent/logs"
)

// Bounds on a termination message: from its file, and from the log in its place.
const (
	maxMessageBytes    = 4096
	maxLogMessageBytes = 2048
	maxLogMessageLines = 80
)

func (w *worker) messageFile(container string) string {
	return w.config.of(w.uid, "messages", container)
}

// messageMount gives the next run of a container an empty file to leave its termination message in.
func (w *worker) messageMount(spec *corev1.Container) ([]specs.Mount, error) {
	if spec.TerminationMessagePath == "" {
		return nil, nil
	}
	path := w.messageFile(spec.Name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path), os.WriteFile(path, nil, 0o600)); err != nil {
		return nil, err
	}
	mount := specs.Mount{Type: "bind", Source: path, Destination: spec.TerminationMessagePath, Options: []string{"rbind", "rprivate", "rw"}}
	return []specs.Mount{mount}, os.Chmod(path, 0o666) // for whichever user the container runs as; the folder is closed
}

func (w *worker) terminationMessage(ctx context.Context, p *process, spec *corev1.Container, exit containers.Exit) string {
	message, err := readEnd(w.messageFile(p.Name), maxMessageBytes)
	if len(message) == 0 && exit.Code != 0 && spec.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		var tail bytes.Buffer
		run := logs.Run{Pod: w.logName(), Container: p.Name, Attempt: p.Attempt}
		err = w.config.Logs.Read(ctx, run, logs.Options{Tail: new(int64(maxLogMessageLines))}, &tail)
		message = tail.Bytes()[max(0, tail.Len()-maxLogMessageBytes):]
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.log.Warn("cannot read a termination message", "container", p.Name, "error", err)
	}
	return string(message)
}

func readEnd(path string, most int64) (end []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(file, max(0, size-most), most))
}
