package projections

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"wake/events"
	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Apply folds the next events of the log, which end with a whole decision, as one step. It has one caller at a time.
func (p *Projection) Apply(messages []*events.Message) error {
	p.folding.Lock()
	defer p.folding.Unlock()
	f := &fold{Projection: p, batch: p.db.NewIndexedBatchWithSize(batchSize(messages)), editor: p.View().Edit()}
	for _, m := range messages {
		if err := f.apply(m); err != nil {
			return errors.Join(fmt.Errorf("folding event %d: %w", m.ID, err), f.batch.Close())
		}
	}
	cursor := messages[len(messages)-1].Cursor()
	f.set(space(cursorSpace), f.encodeCursor(cursor))
	next := f.editor.Done(cursor.Seq)

	p.observing.Lock()
	defer p.observing.Unlock()
	if err := errors.Join(p.publish(f, cursor, next), f.batch.Close()); err != nil {
		return fmt.Errorf("storing the projection of event %d: %w", cursor.Seq, err)
	}
	p.tell(next, f.viewChanges)
	if f.trimmed {
		select {
		case p.trimOrdered <- struct{}{}:
		default:
		}
	}
	return nil
}

// batchSize allows for each event, its object once more, and their indexes, so that a batch is seldom copied to grow.
func batchSize(messages []*events.Message) (size int) {
	for _, m := range messages {
		size += 2*len(m.Body) + 1024
	}
	return size
}

func (p *Projection) publish(f *fold, cursor events.Cursor, next *view.View) error {
	if f.err != nil {
		return f.err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := f.batch.Commit(pebble.NoSync); err != nil {
		return err
	}
	p.cursor, p.view = cursor, next
	close(p.advanced)
	p.advanced = make(chan struct{})
	for _, change := range f.changes {
		p.tail.add(change)
		if waiting, ok := p.changed[change.Subject.Resource]; ok {
			close(waiting)
			delete(p.changed, change.Subject.Resource)
		}
	}
	if f.forgot {
		p.tail = tail{after: cursor.Seq} // its changes may hold the values as watchers opened them
	}
	return nil
}

// fold is one step being made.
type fold struct {
	*Projection
	batch       *pebble.Batch
	err         error // of the first write to batch that failed
	editor      *view.Editor
	changes     []*Change
	viewChanges []view.Change
	forgot      bool // whether an event gave up a key
	trimmed     bool // whether one gave up the start of the log
}

func (f *fold) apply(m *events.Message) error {
	f.set(space(eventSpace).seq(m.ID), encodeStored(m))
	f.set(space(rootSpace).seq(m.Root).seq(m.ID), nil)
	if m.Data.Op == event.Note {
		f.set(versionsOf(m.Subject).seq(m.ID), []byte{opCode(event.Note)})
	} else if err := f.store(m.Data.Op, recordOf(&m.Event)); err != nil {
		return err
	}
	f.forget(&m.Event)
	f.trimmed = f.trimmed || m.Data.Trim != nil
	if err := errors.Join(f.updateView(&m.Event), f.indexRollouts(&m.Event)); err != nil {
		return err
	}
	return f.projectNotices(&m.Event)
}

// store makes a record current, or ends its object, and indexes the change.
func (f *fold) store(op event.Op, r *Record) error {
	born, previous, err := f.versions(r.Subject)
	if err != nil {
		return err
	}
	if op == event.Put {
		f.set(space(currentSpace).subject(r.Subject), r.encode(cmp.Or(born, r.Version)))
	} else {
		f.delete(space(currentSpace).subject(r.Subject))
		f.endLife(r.Subject, cmp.Or(born, r.Version), r.Version)
	}
	f.set(versionsOf(r.Subject).seq(r.Version), []byte{opCode(op)})
	f.set(changesOf(r.Subject.Resource).seq(r.Version).subject(r.Subject), key{opCode(op)}.seq(previous))
	f.changes = append(f.changes, &Change{Record: r, Deleted: op == event.Delete, Previous: previous})
	return nil
}

// versions gives an object's first and latest put before the event that is being folded, or zeros.
func (f *fold) versions(s event.Subject) (born, latest event.Seq, err error) {
	if !f.viewsAll(s.Resource) {
		return currentVersion(f.batch, s)
	}
	if entry := f.editor.Lookup(s); entry != nil {
		return entry.Marks.Created, entry.Version, nil
	}
	return 0, 0, nil
}

// foldView applies an event to a view in the making, if views hold its kind, and reports whether that changed it.
func (p *Projection) foldView(editor *view.Editor, ev *event.Event) (view.Change, bool, error) {
	if ev.Data.Op != event.Put {
		if entry := editor.Lookup(ev.Subject); entry != nil {
			return editor.Fold(entry.Kind, ev)
		}
	} else if k := p.viewedKind(ev.Subject, ev.Data.Object); k != nil {
		return editor.Fold(k, ev)
	}
	return view.Change{}, false, nil
}

func (f *fold) updateView(ev *event.Event) error {
	change, changed, err := f.foldView(f.editor, ev)
	if !changed {
		return err
	}
	f.viewChanges = append(f.viewChanges, change)
	if ev.Data.Op != event.Note && !change.Kind.Custom {
		stored := f.changes[len(f.changes)-1]
		stored.Old, stored.New = objectOf(change.Old), objectOf(change.New)
	}
	f.indexRestarts(change, ev.ID)
	f.indexTracks(change, ev)
	if change.New != nil {
		return f.setJSON(space(factsSpace).subject(ev.Subject), change.New.Facts)
	}
	f.delete(space(factsSpace).subject(ev.Subject))
	return f.setJSON(space(tombstoneSpace).seq(ev.ID), view.NewTombstone(change.Old, ev.ID))
}

func objectOf(entry *view.Any) kind.Object {
	if entry == nil {
		return nil
	}
	return entry.Object
}

func (f *fold) set(k key, value []byte) { f.err = cmp.Or(f.err, f.batch.Set(k, value, nil)) }
func (f *fold) delete(k key)            { f.err = cmp.Or(f.err, f.batch.Delete(k, nil)) }

func (f *fold) deleteAll(within *pebble.IterOptions) {
	f.err = cmp.Or(f.err, f.batch.DeleteRange(within.LowerBound, within.UpperBound, nil))
}

func (f *fold) setJSON(k key, value any) error {
	encoded, err := event.Marshal(value)
	f.set(k, encoded)
	return err
}
