package store

import (
	"time"

	"wake/projections"
)

// Detached gives a store with no log, for a simulation. It reads a projection, and hands its proposals to a sequencer
// that must fold them into it. It serves no watch, and is for one goroutine.
func Detached(projection *projections.Projection, sequencer committer) *Store {
	return &Store{projection: projection, present: projection, sequencer: sequencer, vault: &passingVault{}, now: time.Now}
}
