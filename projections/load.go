package projections

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"wake/events"
	"wake/projections/view"
	"wake/schemas/event"
)

// load reads the cursor and builds the view. Its cost follows the current state, not the history.
func (p *Projection) load() error {
	var cursor events.Cursor
	_, err := lookup(p.db, space(cursorSpace), func(value []byte) error {
		if value[0] != layout || !bytes.HasSuffix(value, p.viewed) {
			return errOtherLayout
		}
		cursor = events.Cursor{Seq: readSeq(value[1:]), Hash: event.Hash(value[1+seqSize:])}
		return nil
	})
	if err != nil {
		return err
	}
	h, err := readHorizon(p.db)
	if err != nil {
		return err
	}
	v, err := p.loadView(p.db, cursor.Seq)
	p.startAt(cursor, h, v)
	return err
}

func (p *Projection) loadView(r pebble.Reader, seq event.Seq) (*view.View, error) {
	editor := view.Empty().Edit()
	err := errors.Join(p.loadObjects(r, editor), loadTombstones(r, editor, seq))
	return editor.Done(seq), err
}

func (p *Projection) encodeCursor(c events.Cursor) []byte {
	return slices.Concat(key{layout}.seq(c.Seq), c.Hash[:], p.viewed)
}

func (p *Projection) loadObjects(r pebble.Reader, editor *view.Editor) error {
	return scan(r, space(factsSpace).bounds(), forward, func(_, value []byte) error {
		facts := &view.Facts{}
		if err := json.Unmarshal(value, facts); err != nil {
			return err
		}
		record, err := currentRecord(r, facts.Subject)
		if err != nil {
			return err
		}
		return p.setEntry(editor, facts, record)
	})
}

func (p *Projection) setEntry(editor *view.Editor, facts *view.Facts, record *Record) error {
	if record != nil {
		facts.Kind = p.viewedKind(facts.Subject, record.Object)
	}
	if facts.Kind == nil {
		return fmt.Errorf("%s is indexed, but is missing or of an unknown kind", facts.Subject)
	}
	obj, err := view.Decode(facts.Kind, record.Object)
	if err == nil {
		editor.Set(&view.Any{Object: obj, Facts: facts})
	}
	return err
}

func loadTombstones(r pebble.Reader, editor *view.Editor, through event.Seq) error {
	loaded := 0
	return scan(r, space(tombstoneSpace).between(0, through), backward, func(_, value []byte) error {
		if loaded++; loaded > view.MaxTombstones {
			return errStop
		}
		tombstone := &view.Tombstone{}
		if err := json.Unmarshal(value, tombstone); err != nil {
			return err
		}
		editor.Bury(tombstone)
		return nil
	})
}

// lookup passes a key's value to use, which must copy what it keeps, and reports whether there was one.
func lookup(r pebble.Reader, k key, use func(value []byte) error) (bool, error) {
	value, closer, err := r.Get(k)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, errors.Join(use(value), closer.Close())
}

type direction bool

const (
	forward  direction = false
	backward direction = true
)

// errStop ends a scan early without failing it.
var errStop = errors.New("stop")

// scan passes each key and value within bounds to use, which must copy what it keeps.
func scan(r pebble.Reader, bounds *pebble.IterOptions, d direction, use func(key, value []byte) error) error {
	it, err := r.NewIter(bounds)
	if err != nil {
		return err
	}
	first, step := it.First, it.Next
	if d == backward {
		first, step = it.Last, it.Prev
	}
	for valid := first(); valid && err == nil; valid = step() {
		var value []byte
		if value, err = it.ValueAndErr(); err == nil {
			err = use(it.Key(), value)
		}
	}
	if errors.Is(err, errStop) {
		err = nil
	}
	return errors.Join(err, it.Close())
}
