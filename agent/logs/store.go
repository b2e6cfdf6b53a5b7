// Package logs keeps what containers print.
//
// Each run of a container has numbered segments in the CRI log format, one record a line:
//
//	live/<namespace>_<pod>_<uid>/<container>/<attempt>.<segment>.log
//	2026-12-25T05:26:31.204117000Z stdout F the text
//
// F ends a line of output, and P marks a part of one. A segment is never renamed, so a reader cannot lose its place.
// A container keeps its last two runs. A deleted pod's folder moves to deleted/, and stays within KeptFor and KeptBytes.
package logs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Bounds on one run's log.
const (
	SegmentBytes = 10 << 20
	Segments     = 3
)

// Pod names the owner of some logs.
type Pod struct {
	Namespace, Name string
	UID             types.UID
}

// folder shortens the pod's name where the whole would not fit a file name.
func (p Pod) folder() string { return fmt.Sprintf("%s_%.128s_%s", p.Namespace, p.Name, p.UID) }

// Run names one run of a container. The first attempt is 0.
type Run struct {
	Pod       Pod
	Container string
	Attempt   int32

	retired bool
}

// Store holds a node's logs.
type Store struct {
	live, deleted string
	segmentBytes  int64
	retired       chan struct{}

	mu      sync.Mutex
	writers map[Run]*Writer
}

// Open uses, or creates, the store in dir.
func Open(dir string) (*Store, error) {
	s := &Store{
		live: filepath.Join(dir, "live"), deleted: filepath.Join(dir, "deleted"), segmentBytes: SegmentBytes,
		retired: make(chan struct{}, 1), writers: map[Run]*Writer{},
	}
	if err := errors.Join(os.MkdirAll(s.live, 0o700), os.MkdirAll(s.deleted, 0o700)); err != nil {
		return nil, fmt.Errorf("cannot create the folder for container logs: %w", err)
	}
	return s, nil
}

// Pods lists the pods that have logs and are not retired.
func (s *Store) Pods() ([]Pod, error) {
	entries, err := os.ReadDir(s.live)
	if err != nil {
		return nil, fmt.Errorf("cannot list container logs: %w", err)
	}
	var pods []Pod
	for _, entry := range entries {
		if parts := strings.Split(entry.Name(), "_"); len(parts) == 3 {
			pods = append(pods, Pod{parts[0], parts[1], types.UID(parts[2])})
		}
	}
	return pods, nil
}

// Find looks for a run's log among those of live and of deleted pods, and gives what Read needs to get at it.
func (s *Store) Find(run Run) (Run, error) {
	for _, run.retired = range []bool{false, true} {
		if attempts, err := s.segments(run); err != nil || attempts[run.Attempt] != nil {
			return run, err
		}
	}
	return run, fmt.Errorf("that log of container %q in pod %q is gone: a node keeps a container's last two runs, and those of deleted pods for %d days, within %d MiB",
		run.Container, run.Pod.Name, KeptFor/(24*time.Hour), KeptBytes>>20)
}

func (s *Store) folder(run Run) string {
	if run.retired {
		return filepath.Join(s.deleted, run.Pod.folder(), run.Container)
	}
	return filepath.Join(s.live, run.Pod.folder(), run.Container)
}

func (s *Store) path(run Run, segment int) string {
	return filepath.Join(s.folder(run), fmt.Sprintf("%d.%d.log", run.Attempt, segment))
}

// segments gives the segment numbers of each attempt of run's container, in order.
func (s *Store) segments(run Run) (map[int32][]int, error) {
	entries, err := os.ReadDir(s.folder(run))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := map[int32][]int{}
	for _, entry := range entries {
		var attempt int32
		var segment int
		if _, err := fmt.Sscanf(entry.Name(), "%d.%d.log", &attempt, &segment); err == nil {
			found[attempt] = append(found[attempt], segment)
		}
	}
	for _, numbers := range found {
		slices.Sort(numbers)
	}
	return found, nil
}

// nextWrite is closed when the run's log next grows or ends. It is nil if the log has ended.
func (s *Store) nextWrite(run Run) <-chan struct{} {
	s.mu.Lock()
	w := s.writers[run]
	s.mu.Unlock()
	if w == nil {
		return nil
	}
	return w.nextWrite()
}
