// Package compare answers what differs between two moments, and who gave each field of an object its value.
// It opens Secrets to compare them, and lets none of their values out.
package compare

import (
	"context"

	"wake/projections"
	"wake/projections/delta"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// Past is where versions are read.
type Past struct {
	Log     *projections.Projection
	Catalog *kind.Catalog
	// Unseal gives the whole object in a record.
	Unseal func(context.Context, *kind.Kind, *projections.Record) (kind.Object, error)
}

// version is an object as one event wrote it.
type version struct {
	*event.Event
	object delta.Object
	// sealed means that its data and annotations are confidential, and forgotten that it no longer has them.
	sealed, forgotten bool
}

func (p Past) open(ctx context.Context, ev *event.Event, record *projections.Record) (v version, err error) {
	v, stored := version{Event: ev, sealed: record.Sealed != nil}, record.Object
	if v.sealed {
		if stored, v.forgotten, err = p.unseal(ctx, record); err != nil {
			return v, err
		}
	}
	v.object, err = delta.Parse(stored)
	return v, err
}

func (p Past) unseal(ctx context.Context, record *projections.Record) (stored []byte, forgotten bool, err error) {
	k := p.Catalog.ByResource(record.Subject.Resource)
	whole, err := p.Unseal(ctx, k, record)
	if err != nil {
		return nil, false, err
	}
	if by, err := p.Log.Forgotten(record.Sealed.KeyID); by != 0 || err != nil {
		return record.Object, true, err
	}
	stored, err = k.Encode(whole)
	return stored, false, err
}

// writer names the event that wrote the version, or is nil for the zero version.
func (v version) writer() *report.ObjectVersion {
	if v.Event == nil {
		return nil
	}
	return &report.ObjectVersion{Event: v.ID, Time: v.Time.UTC(), Actor: v.Actor}
}
