package join

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"wake/events/durable"
	"wake/schemas/report"
)

// Roster is what a machine last heard of the cluster's servers. It is kept in a file, so that the machine can boot
// whichever of them is down.
type Roster struct {
	path string

	mu      sync.Mutex
	current report.Roster
	stored  []byte
	changed chan struct{}
}

func openRoster(path string) (*Roster, error) {
	r := &Roster{path: path, changed: make(chan struct{})}
	var err error
	if r.stored, err = os.ReadFile(path); err == nil {
		err = json.Unmarshal(r.stored, &r.current)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the list of servers, %s: %w", path, err)
	}
	return r, nil
}

// Get gives the roster, and a channel that is closed when it is replaced.
func (r *Roster) Get() (report.Roster, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current, r.changed
}

// Set replaces the roster. If it cannot be stored, it still holds while the process runs.
func (r *Roster) Set(roster report.Roster) error { return r.setUnless(nil, roster) }

// setUnless does nothing if a channel from Get has been closed, so that an answer which was long on its way replaces nothing newer.
func (r *Roster) setUnless(changed <-chan struct{}, roster report.Roster) error {
	encoded, err := json.Marshal(roster)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil || bytes.Equal(encoded, r.stored) || (changed != nil && changed != r.changed) {
		return err
	}
	close(r.changed)
	r.current, r.changed = roster, make(chan struct{})
	if err := durable.WriteFile(r.path, encoded); err != nil {
		return fmt.Errorf("storing the list of servers: %w", err)
	}
	r.stored = encoded
	return nil
}

// Await returns once the roster meets a condition.
func (r *Roster) Await(ctx context.Context, holds func(report.Roster) bool) (report.Roster, error) {
	for {
		roster, changed := r.Get()
		if holds(roster) {
			return roster, nil
		}
		select {
		case <-ctx.Done():
			return roster, ctx.Err()
		case <-changed:
		}
	}
}
