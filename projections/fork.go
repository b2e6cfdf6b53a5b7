package projections

import (
	"wake/events"
	"wake/projections/view"
	"wake/schemas/event"
)

// Fork is the present, going its own way in memory. The projection that it came from never learns of it.
// It is for one goroutine, and must be closed.
type Fork struct {
	// Events are those applied since the fork.
	Events []*events.Message

	base      *Moment
	view      *view.View
	written   map[event.Subject]*Record // nil for a deletion
	observers []Observer
}

// Fork branches off at the last event applied.
func (p *Projection) Fork() *Fork {
	base := p.At(0)
	return &Fork{base: base, view: base.latest, written: map[event.Subject]*Record{}}
}

// Close releases the fork.
func (f *Fork) Close() { f.base.Close() }

// Base is the view at which the fork began.
func (f *Fork) Base() *view.View { return f.base.latest }

// View is the fork's current state.
func (f *Fork) View() *view.View { return f.view }

// Observe calls observer at each new view. Unlike a projection's, it is not told of what is there already.
func (f *Fork) Observe(observer Observer) { f.observers = append(f.observers, observer) }

// Get reads an object's current version, or gives nil.
func (f *Fork) Get(s event.Subject) (*Record, error) {
	if record, ok := f.written[s]; ok {
		return record, nil
	}
	return f.base.Get(s)
}

// Version implements events.State.
func (f *Fork) Version(s event.Subject) (event.Seq, error) {
	record, err := f.Get(s)
	if record == nil {
		return 0, err
	}
	return record.Version, nil
}

// Holder implements events.State.
func (f *Fork) Holder(claim string) (event.Subject, bool) { return holder(f.view, claim) }

// Root implements events.State.
func (f *Fork) Root(seq event.Seq) (event.Seq, error) {
	if seq <= f.base.Seq {
		return f.base.p.Root(seq)
	}
	return f.Events[seq-f.base.Seq-1].Root, nil
}

// Apply folds the fork's next decision.
func (f *Fork) Apply(messages []*events.Message) error {
	editor := f.view.Edit()
	var changes []view.Change
	for _, m := range messages {
		switch m.Data.Op {
		case event.Put:
			f.written[m.Subject] = recordOf(&m.Event)
		case event.Delete:
			f.written[m.Subject] = nil
		}
		change, changed, err := f.base.p.foldView(editor, &m.Event)
		if err != nil {
			return err
		} else if changed {
			changes = append(changes, change)
		}
	}
	f.Events, f.view = append(f.Events, messages...), editor.Done(messages[len(messages)-1].ID)
	for _, observer := range f.observers {
		observer(f.view, changes)
	}
	return nil
}
