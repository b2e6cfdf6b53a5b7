package projections

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/cockroachdb/pebble/v2"

	"wake/events"
)

// auditSuffix names the folder of a rebuild, after the projection's own.
const auditSuffix = ".verify"

// MismatchError means that a projection is not what the log folds to.
type MismatchError struct {
	Key, Dir string
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("the projections differ from a rebuild at the key %q; stop Wake and remove %s to have them rebuilt", e.Key, e.Dir)
}

// Audit checks every key of the projection against a rebuild beside it. That starts from the checkpoint at the horizon,
// or from nil if there is none, and replay passes the log from there on to apply. One audit may run at a time.
func (p *Projection) Audit(base *Checkpoint, replay func(r events.Range, apply func([]*events.Message) error) error) (err error) {
	now := p.At(0)
	defer now.Close()

	dir := p.dir + auditSuffix
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	rebuilt, err := open(dir, p.catalog)
	if err != nil {
		return fmt.Errorf("starting a rebuild of the projections: %w", err)
	}
	defer func() { err = errors.Join(err, rebuilt.discard()) }()
	if base != nil {
		if err := rebuilt.Restore(base); err != nil {
			return err
		}
	}
	if rebuilt.Horizon() < now.horizon {
		return fmt.Errorf("event %d: %w", now.horizon, events.ErrTrimmed)
	}
	if err := replay(events.Range{First: now.horizon + 1, Last: now.Seq}, rebuilt.Apply); err != nil {
		return err
	}
	different, err := firstDifference(now.snapshot, rebuilt.db)
	if different != nil {
		return &MismatchError{string(different), p.dir}
	}
	return err
}

// firstDifference finds a key that only one side has, or whose values differ.
func firstDifference(a, b pebble.Reader) (different []byte, err error) {
	other, err := b.NewIter(nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, other.Close()) }()
	other.First()
	err = scan(a, nil, forward, func(k, value []byte) error {
		switch {
		case other.Valid() && bytes.Compare(other.Key(), k) < 0:
			return errStop
		case !other.Valid() || !bytes.Equal(other.Key(), k) || !bytes.Equal(other.Value(), value):
			different = bytes.Clone(k)
			return errStop
		}
		other.Next()
		return nil
	})
	if err == nil && different == nil && other.Valid() {
		different = bytes.Clone(other.Key())
	}
	return different, err
}
