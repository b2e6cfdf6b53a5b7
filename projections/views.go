package projections

import (
	"context"
	"errors"

	"wake/projections/view"
	"wake/schemas/event"
)

// ViewAt gives the view that reactors had just after event seq. It folds again every object that has changed since.
func (p *Projection) ViewAt(ctx context.Context, seq event.Seq) (*view.View, error) {
	for {
		m := p.At(seq)
		v, err := m.view(ctx)
		if m.Close(); m.horizon == p.Horizon() { // or else a trim has taken events from under it
			return v, err
		}
	}
}

func (m *Moment) view(ctx context.Context) (*view.View, error) {
	p, editor := m.p, view.Empty().Edit()
	resources, err := m.viewedResources()
	if err != nil {
		return nil, err
	}
	for _, resource := range resources {
		err := m.walk(Span{Prefix: resource + "/"}, func(l life) error {
			subject, err := event.ParseSubject(string(l.subject))
			if err != nil {
				return err
			}
			if entry := m.latest.Lookup(subject); entry != nil && lastEvent(entry.Facts) <= m.Seq {
				editor.Set(entry)
				return nil
			}
			if l.born <= m.horizon {
				if err := m.base(editor, subject); err != nil {
					return err
				}
			}
			return p.foldInto(ctx, editor, Query{Subject: subject, After: max(l.born-1, m.horizon), Through: m.Seq})
		})
		if err != nil {
			return nil, err
		}
	}
	err = loadTombstones(m.snapshot, editor, m.Seq)
	return editor.Done(m.Seq), err
}

func lastEvent(f *view.Facts) event.Seq {
	if len(f.Notes) == 0 {
		return f.Version
	}
	return max(f.Version, f.Notes[len(f.Notes)-1].Seq)
}

// Advance folds a past view forward to just after event seq.
func (p *Projection) Advance(ctx context.Context, v *view.View, seq event.Seq) (*view.View, error) {
	if seq < v.Seq() {
		return nil, errors.New("a view cannot be folded backwards")
	}
	editor := v.Edit()
	err := p.foldInto(ctx, editor, Query{After: v.Seq(), Through: seq})
	if v.Seq() < p.Horizon() {
		return p.ViewAt(ctx, seq)
	}
	return editor.Done(seq), err
}

func (p *Projection) foldInto(ctx context.Context, editor *view.Editor, q Query) error {
	for stored, err := range p.History(q) {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		var ev event.Event
		if err := event.Unmarshal(stored.Body, &ev); err != nil {
			return err
		}
		if _, _, err := p.foldView(editor, &ev); err != nil {
			return err
		}
	}
	return nil
}
