package store

import (
	"context"
	"slices"
	"strconv"
	"time"

	"wake/projections"
	"wake/schemas/event"
)

// Fork gives a store that starts as this one is now, and whose writes go no further than the returned state, which
// must be closed. Its events are stamped with what clock gives. It is for one goroutine.
func (s *Store) Fork(clock func() time.Time) (*Store, *projections.Fork, error) {
	fork := s.projection.Fork()
	rehearsal, err := s.log.Rehearse(s.closing, fork.View().Seq(), fork, clock)
	if err != nil {
		fork.Close()
		return nil, nil, err
	}
	return &Store{
		projection: s.projection, present: fork, sequencer: rehearsal, vault: &passingVault{sealer: s.vault}, now: clock,
	}, fork, nil
}

// passingVault opens what the cluster's vault sealed, and keeps in memory what it is given to seal, so it stores no key.
type passingVault struct {
	sealer
	kept [][]byte
}

// withheld is the algorithm of a fork's events, which carry no ciphertext.
const withheld = "withheld"

func (v *passingVault) Seal(_ context.Context, _ string, plain []byte) (*event.Sealed, error) {
	v.kept = append(v.kept, plain)
	return &event.Sealed{Algorithm: withheld, KeyID: withheld + strconv.Itoa(len(v.kept)-1), Ciphertext: []byte{}}, nil
}

func (v *passingVault) Open(ctx context.Context, owner string, sealed *event.Sealed) ([]byte, error) {
	if sealed.Algorithm != withheld {
		return v.sealer.Open(ctx, owner, sealed)
	}
	i, err := strconv.Atoi(sealed.KeyID[len(withheld):])
	return slices.Clone(v.kept[i]), err
}
