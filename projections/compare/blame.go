package compare

import (
	"context"
	"errors"
	"iter"
	"strings"

	"wake/projections"
	"wake/projections/delta"
	"wake/schemas/event"
	"wake/schemas/report"
)

// Blame finds the event that last changed each field of an object, or gives nil if the log has never had it.
// It reads the object's versions from the latest back, until every field is accounted for.
func (p Past) Blame(ctx context.Context, s event.Subject, mayRead func(event.Subject) bool) (*report.Blame, error) {
	b := &blaming{Past: p, mayRead: mayRead}
	for v, err := range p.versions(ctx, s) {
		switch {
		case err != nil:
			return nil, err
		case b.answer == nil:
			b.begin(v)
		default:
			if err := b.back(v); err != nil || b.lineage.Done() {
				return b.answer, err
			}
		}
	}
	if b.answer == nil {
		return nil, nil
	}
	if h := p.Log.Horizon(); b.earliest.ID <= h {
		if born, err := p.Log.Born(s); err != nil {
			return nil, err
		} else if born != b.earliest.ID {
			b.answer.Trimmed = h
		}
	}
	return b.answer, b.back(version{})
}

// versions yields those of the latest object with that name, newest first. An error is the last thing yielded.
func (p Past) versions(ctx context.Context, s event.Subject) iter.Seq2[version, error] {
	return func(yield func(version, error) bool) {
		latest := true
		for stored, err := range p.Log.History(projections.Query{Subject: s, Through: p.Log.Cursor().Seq, NewestFirst: true}) {
			ev := &event.Event{}
			if err = errors.Join(err, ctx.Err()); err == nil {
				err = event.Unmarshal(stored.Body, ev)
			}
			switch {
			case err != nil:
				yield(version{}, err)
				return
			case ev.Data.Op == event.Note:
				continue
			case ev.Data.Op == event.Delete && !latest:
				return
			}
			latest = false
			if v, err := p.open(ctx, ev, recordOf(ev)); !yield(v, err) || err != nil {
				return
			}
		}
	}
}

// blaming is a Blame in the making.
type blaming struct {
	Past
	mayRead func(event.Subject) bool
	answer  *report.Blame
	lineage *delta.Lineage
	// earliest is the version that the lineage has got back to.
	earliest version
}

// content is the part of a version that is blamed.
func content(v version) delta.Object {
	if spec, ok := v.object["spec"]; ok {
		return delta.Object{"spec": spec}
	}
	for _, name := range []string{"apiVersion", "kind", "metadata"} {
		delete(v.object, name)
	}
	return v.object
}

func isData(path string) bool { return strings.HasPrefix(path, "data") }

func (b *blaming) begin(latest version) {
	b.answer = &report.Blame{Subject: latest.Subject, UID: latest.UID, Forgotten: latest.forgotten, Fields: []report.BlamedField{}}
	if latest.Data.Op == event.Delete {
		b.answer.Deleted = latest.writer()
	}
	b.lineage, b.earliest = delta.Trace(content(latest)), latest
	for _, field := range b.lineage.Fields {
		if latest.sealed && isData(field.Path) {
			field.Value = nil
		}
		b.answer.Fields = append(b.answer.Fields, report.BlamedField{Path: field.Path, Value: field.Value})
	}
}

// back goes on to the version before, and blames the one that it leaves for whatever differs.
func (b *blaming) back(earlier version) error {
	setter, set := b.earliest, b.lineage.Back(content(earlier))
	if b.earliest = earlier; len(set) == 0 {
		return nil
	}
	root, err := b.Log.Event(setter.Root)
	if projections.IsTrimmed(err) {
		root = setter.Event
	} else if err != nil {
		return err
	}
	for _, i := range set {
		field := &b.answer.Fields[i]
		field.ObjectVersion, field.OrEarlier = *setter.writer(), b.answer.Trimmed != 0 || (earlier.forgotten && isData(field.Path))
		if request := setter.Data.Request; request != nil {
			field.Impersonator = request.Impersonator
		}
		if root.Actor != setter.Actor && b.mayRead(root.Subject) {
			field.OnBehalfOf = root.Actor
		}
	}
	return nil
}
