package logs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	timeFormat = "2006-01-02T15:04:05.000000000Z07:00"
	// maxText is the most output in one record. Longer lines are split.
	maxText = 16 << 10
)

// Writer appends to the log of one run. Its streams may be used from different goroutines.
type Writer struct {
	store          *Store
	run            Run
	stdout, stderr stream

	mu      sync.Mutex
	file    *os.File // nil once closed
	segment int
	size    int64
	failing bool
	written chan struct{} // made only when a follower waits
}

// Append opens a run's log, continuing it if it exists, and drops the runs before the previous one.
func (s *Store) Append(run Run) (*Writer, error) {
	w := &Writer{store: s, run: run}
	w.stdout, w.stderr = stream{log: w, name: "stdout"}, stream{log: w, name: "stderr"}
	if err := w.resume(); err != nil {
		return nil, fmt.Errorf("cannot open the log of container %s: %w", run.Container, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writers[run] = w
	return w, nil
}

func (w *Writer) resume() error {
	if err := os.MkdirAll(w.store.folder(w.run), 0o700); err != nil {
		return err
	}
	attempts, err := w.store.segments(w.run)
	if err != nil {
		return err
	}
	last := 0
	for attempt, segments := range attempts {
		for _, segment := range segments {
			if attempt == w.run.Attempt {
				last = segment
			} else if attempt < w.run.Attempt-1 {
				err = errors.Join(err, os.Remove(w.store.path(Run{Pod: w.run.Pod, Container: w.run.Container, Attempt: attempt}, segment)))
			}
		}
	}
	if err != nil {
		return err
	}
	return w.open(last)
}

// open moves on to a segment, and removes the one that this makes too old.
func (w *Writer) open(segment int) error {
	file, err := os.OpenFile(w.store.path(w.run, segment), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	if w.file != nil {
		err = w.file.Close()
	}
	w.file, w.segment, w.size = file, segment, size
	if segment >= Segments {
		if failure := os.Remove(w.store.path(w.run, segment-Segments)); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// Stdout takes the container's standard output. It never fails, so that a full disk does not stall the container.
func (w *Writer) Stdout() io.Writer { return &w.stdout }

// Stderr is like Stdout.
func (w *Writer) Stderr() io.Writer { return &w.stderr }

// Close writes out unfinished lines and ends the log for its followers. The streams must be idle.
func (w *Writer) Close() error {
	w.stdout.flush()
	w.stderr.flush()
	w.store.mu.Lock()
	delete(w.store.writers, w.run)
	w.store.mu.Unlock()

	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.file.Close()
	w.file = nil
	w.announce()
	return err
}

// append writes whole records with one call, so that being killed cannot tear one.
func (w *Writer) append(records []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var err error
	if w.size >= w.store.segmentBytes {
		err = w.open(w.segment + 1)
	}
	if err == nil {
		_, err = w.file.Write(records)
		w.size += int64(len(records))
	}
	if err != nil && !w.failing {
		slog.Warn("dropping a container's output", "pod", w.run.Pod.Name, "container", w.run.Container, "error", err)
	}
	w.failing = err != nil
	w.announce()
}

func (w *Writer) announce() {
	if w.written != nil {
		close(w.written)
		w.written = nil
	}
}

func (w *Writer) nextWrite() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file != nil && w.written == nil {
		w.written = make(chan struct{})
	}
	return w.written
}

// stream cuts output into records. It holds back an unfinished line, so that the other stream cannot land inside it.
type stream struct {
	log        *Writer
	name       string
	unfinished []byte
}

func (s *stream) Write(output []byte) (int, error) {
	prefix := s.prefix()
	rest := output
	if len(s.unfinished) > 0 {
		rest = slices.Concat(s.unfinished, output)
	}
	var records []byte
	for {
		line, after, whole := bytes.Cut(rest, []byte{'\n'})
		if len(line) > maxText {
			records, rest = appendRecord(records, prefix, 'P', line[:maxText]), rest[maxText:]
			continue
		}
		if !whole {
			break
		}
		records, rest = appendRecord(records, prefix, 'F', bytes.TrimSuffix(line, []byte{'\r'})), after
	}
	s.unfinished = bytes.Clone(rest)
	if len(records) > 0 {
		s.log.append(records)
	}
	return len(output), nil
}

func (s *stream) flush() {
	if len(s.unfinished) > 0 {
		s.log.append(appendRecord(nil, s.prefix(), 'P', s.unfinished))
	}
}

func (s *stream) prefix() string { return time.Now().UTC().Format(timeFormat) + " " + s.name + " " }

func appendRecord(records []byte, prefix string, tag byte, text []byte) []byte {
	records = append(append(records, prefix...), tag, ' ')
	return append(append(records, text...), '\n')
}
