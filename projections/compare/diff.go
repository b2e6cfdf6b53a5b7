package compare

import (
	"bytes"
	"context"
	"errors"

	"github.com/rogpeppe/go-internal/diff"
	"sigs.k8s.io/yaml"

	"wake/projections"
	"wake/projections/delta"
	"wake/schemas/event"
	"wake/schemas/report"
)

// Diff passes to tell, by subject, each object in a scope that differs between two moments, in either order.
// The scope has a resource, and may leave out the name or the namespace too.
func (p Past) Diff(ctx context.Context, scope event.Subject, from, to event.Seq, tell func(*report.Difference) error) error {
	edits, err := p.edits(ctx, scope, min(from, to), max(from, to))
	if err != nil {
		return err
	}
	for _, edit := range edits {
		if from > to {
			edit.Before, edit.After = edit.After, edit.Before
		}
		d, err := p.difference(ctx, edit)
		if err == nil && d != nil {
			err = tell(d)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (p Past) edits(ctx context.Context, scope event.Subject, after, through event.Seq) ([]projections.Edit, error) {
	if scope.Name == "" {
		return p.Log.Between(ctx, scope.Resource, scope.Namespace, after, through)
	}
	var versions [2]event.Seq
	for i, seq := range []event.Seq{after, through} {
		record, err := p.Log.RecordAt(scope, seq)
		if err != nil {
			return nil, err
		} else if record != nil {
			versions[i] = record.Version
		}
	}
	if versions[0] == versions[1] {
		return nil, nil
	}
	return []projections.Edit{{Subject: scope, Before: versions[0], After: versions[1]}}, nil
}

// load gives the zero version for 0.
func (p Past) load(ctx context.Context, s event.Subject, seq event.Seq) (version, error) {
	if seq == 0 {
		return version{}, nil
	}
	ev, err := p.Log.Event(seq)
	if err != nil {
		return version{}, err
	}
	record := recordOf(ev)
	if ev.Subject != s { // an Event, made from one of the event's notices
		if record, err = p.Log.Record(s, seq); err != nil {
			return version{}, err
		}
	}
	return p.open(ctx, ev, record)
}

func recordOf(ev *event.Event) *projections.Record {
	return &projections.Record{Subject: ev.Subject, Version: ev.ID, Object: ev.Data.Object, Sealed: ev.Data.Sealed}
}

// difference is nil if only bookkeeping changed.
func (p Past) difference(ctx context.Context, edit projections.Edit) (*report.Difference, error) {
	before, errBefore := p.load(ctx, edit.Subject, edit.Before)
	after, errAfter := p.load(ctx, edit.Subject, edit.After)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return nil, err
	}
	d := &report.Difference{
		Resource: edit.Subject.Resource, Namespace: edit.Subject.Namespace, Name: edit.Subject.Name,
		From: before.writer(), To: after.writer(), Forgotten: before.forgotten || after.forgotten,
	}
	if before.sealed || after.sealed {
		mask(before.object, after.object, d.Forgotten)
	}
	switch {
	case d.From == nil:
		d.Change = report.ObjectAdded
	case d.To == nil:
		d.Change = report.ObjectRemoved
	case before.UID != after.UID:
		d.Change, d.Fields = report.ObjectReplaced, delta.Compare(before.object, after.object)
	default:
		if d.Change, d.Fields = report.ObjectChanged, delta.Compare(before.object, after.object); len(d.Fields) == 0 && !d.Forgotten {
			return nil, nil
		}
	}
	var err error
	d.Hunks, err = hunks(before.object, after.object)
	return d, err
}

func hunks(before, after delta.Object) (string, error) {
	var texts [2][]byte
	for i, object := range []delta.Object{before, after} {
		if object == nil {
			continue
		}
		var err error
		if texts[i], err = yaml.Marshal(object); err != nil {
			return "", err
		}
	}
	unified := diff.Diff("from", texts[0], "to", texts[1])
	return string(unified[max(bytes.Index(unified, []byte("@@")), 0):]), nil
}
