// Package disk keeps a server going as its disk fills, and brings it back when there is room again.
//
// It gives ground in steps. When the disk is low, requests may create nothing. When it is all but full, a reserve file is
// given up, so that deletions and pods' news can still be written. When that room is gone too, every write is refused
// before JetStream sees it, and reads go on. If JetStream meets a full disk all the same, it takes no more writes, so
// the server is started anew as soon as there is room.
package disk

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/apiserver/store"
)

const (
	reserveFile = "reserve"
	reserveSize = 32 << 20
	// floor is left for what JetStream and Pebble write of their own accord, such as a block that they compress.
	floor = 16 << 20

	// LeastMinFree is the lowest threshold that still comes well before the floor.
	LeastMinFree = 2 * floor
)

// defaultMinFree is a twentieth of the disk, within bounds.
func defaultMinFree(total uint64) uint64 { return min(max(total/20, LeastMinFree), 1<<30) }

// Guard watches the disk of one data directory.
type Guard struct {
	dir     string
	minFree uint64 // 0 for the default

	mu    sync.Mutex
	level level
	// reserved means that the reserve has been made, or that the file system cannot make one.
	reserved bool
	// starved reports whether the running broker has met a full disk.
	starved func() bool
}

type level int

const (
	roomy level = iota
	low
	full
)

// NewGuard makes one that refuses creates once less than minFree is left or, given 0, less than a share of the disk.
func NewGuard(dir string, minFree uint64) *Guard { return &Guard{dir: dir, minFree: minFree} }

// Admit refuses a write that there is no room for. It costs one system call, which is little beside an fsync.
func (g *Guard) Admit(need store.Need) error {
	s, level, err := g.check()
	switch {
	case err != nil:
		return err
	// An atomic batch is staged on the disk before it is stored.
	case level == full, s.writable < floor+2*uint64(need.Bytes), g.isStarved():
		return refusal(fmt.Sprintf("the disk of %s is full, so nothing can be changed; reads and running pods go on. "+
			"Free some space there, and Wake recovers by itself", g.dir))
	case level == low && need.Creates:
		return refusal(fmt.Sprintf("the disk of %s has %s free, and nothing new is created below %s; updates, deletes and running pods go on. "+
			"Free some space there, or limit the log with --retention: deleting objects frees none, as their history stays",
			g.dir, mebibytes(s.free), mebibytes(g.threshold(s))))
	}
	return nil
}

func refusal(message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusInsufficientStorage, Reason: "InsufficientStorage", Message: message,
	}}
}

func (g *Guard) threshold(s space) uint64 { return cmp.Or(g.minFree, defaultMinFree(s.total)) }

// check measures the disk, gives up or makes the reserve as that calls for, and tells the operator of any change.
func (g *Guard) check() (space, level, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s, err := measure(g.dir)
	if err == nil && g.tendReserve(s) {
		s, err = measure(g.dir)
	}
	if err != nil {
		return s, g.level, err
	}
	before := g.level
	switch {
	case s.writable < floor:
		g.level = full
	case s.free < g.threshold(s):
		g.level = low
	default:
		g.level = roomy
	}
	if g.level != before {
		g.announce(s)
	}
	return s, g.level, nil
}

// tendReserve reports whether it may have changed how much is free.
func (g *Guard) tendReserve(s space) bool {
	path := filepath.Join(g.dir, reserveFile)
	switch {
	case s.writable < floor:
		given, err := giveUp(path)
		if g.reserved = false; given || err != nil {
			slog.Warn("giving up the disk's reserve", "file", path, "error", err)
		}
		return given
	case !g.reserved && s.free >= g.threshold(s)+reserveSize:
		if err := setAside(path, reserveSize); err != nil {
			slog.Debug("there is no reserve for a full disk", "file", path, "error", err)
		}
		g.reserved = true
		return true
	}
	return false
}

func (g *Guard) announce(s space) {
	log := slog.With("dir", g.dir, "free", mebibytes(s.free))
	switch g.level {
	case full:
		log.Error("the disk is full: all writes are refused until there is room")
	case low:
		log.Warn("the disk is nearly full: creates are refused", "threshold", mebibytes(g.threshold(s)))
	case roomy:
		log.Info("the disk has room again")
	}
}
