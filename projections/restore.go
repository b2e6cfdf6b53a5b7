package projections

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"wake/events"
	"wake/projections/view"
	"wake/schemas/event"
)

// Restore replaces all that the projection holds with a checkpoint, in one step. It is for the caller of Apply.
// Observers are told of the difference, and every watch ends.
func (p *Projection) Restore(c *Checkpoint) error {
	p.trimming.Lock()
	defer p.trimming.Unlock()
	f := &fold{Projection: p, batch: p.db.NewIndexedBatch()}
	if err := errors.Join(f.restore(c), f.batch.Close()); err != nil {
		return fmt.Errorf("restoring the projections from the checkpoint at event %d: %w", c.Through, err)
	}
	return nil
}

func (f *fold) restore(c *Checkpoint) error {
	f.deleteAll(everything())
	err := f.seed(c, func(s Survivor, m *events.Message) error {
		f.set(space(currentSpace).subject(m.Subject), recordOf(&m.Event).encode(s.Born))
		if s.Facts == nil {
			return nil
		}
		return f.setJSON(space(factsSpace).subject(m.Subject), s.Facts)
	})
	cursor := events.Cursor{Seq: c.Through, Hash: c.Hash}
	f.set(space(cursorSpace), f.encodeCursor(cursor))
	if err = errors.Join(err, f.err); err != nil {
		return err
	}
	next, err := f.loadView(f.batch, c.Through)
	if err != nil {
		return err
	}

	f.observing.Lock()
	defer f.observing.Unlock()
	changes := difference(f.View(), next)
	if err := f.replace(cursor, horizon{c.Through, c.Time}, next); err != nil {
		return err
	}
	f.tell(next, changes)
	return nil
}

func (f *fold) replace(cursor events.Cursor, h horizon, next *view.View) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.batch.Commit(pebble.NoSync); err != nil {
		return err
	}
	f.startAt(cursor, h, next)
	close(f.advanced)
	for _, waiting := range f.changed {
		close(waiting)
	}
	f.advanced, f.changed = make(chan struct{}), map[string]chan struct{}{}
	return nil
}

// startAt sets what is in memory to match what is stored.
func (p *Projection) startAt(cursor events.Cursor, h horizon, v *view.View) {
	p.cursor, p.horizon, p.view, p.tail = cursor, h, v, tail{after: cursor.Seq}
	p.lostChanges = lostChanges{all: h.seq, byResource: map[string]event.Seq{}}
}

// difference leads from one view to another in a single step.
func difference(from, to *view.View) []view.Change {
	changes := to.AsChanges()
	for i := range changes {
		changes[i].Old = from.Lookup(changes[i].Subject)
	}
	for entry := range from.All() {
		if to.Lookup(entry.Subject) == nil {
			changes = append(changes, view.Change{Kind: entry.Kind, Subject: entry.Subject, Old: entry})
		}
	}
	return changes
}
