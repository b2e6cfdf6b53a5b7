package store

import (
	"context"
	"maps"
	"slices"

	"wake/schemas/event"
)

// maxAnnotations bounds those of one event. Like its reason, they stay on the log for ever.
const maxAnnotations = 32

// admitted is what admission has said so far of the write that an origin is about to make.
type admitted struct {
	resource string
	event.Admission
}

// Admission gives the record that the next event on a resource, under the origin of ctx, will carry.
func Admission(ctx context.Context, resource string) *event.Admission {
	origin, ok := ctx.Value(originKey{}).(*Origin)
	if !ok {
		return new(event.Admission)
	}
	origin.admitted.resource = resource
	return &origin.admitted.Admission
}

// Actor is who the writes made with ctx are attributed to.
func Actor(ctx context.Context) string {
	if origin, ok := ctx.Value(originKey{}).(*Origin); ok {
		return origin.Actor
	}
	return ""
}

// record gives what a write's event is to hold, or nil. Of a sealed kind that is only the webhooks' names:
// a path names a key, and an annotation may quote its value.
func (a admitted) record(w *write) *event.Admission {
	if a.resource != w.subject.Resource {
		return nil
	}
	record := event.Admission{Mutations: slices.Clone(a.Mutations)}
	if w.kind.Sealed {
		for i := range record.Mutations {
			record.Mutations[i].Paths = nil
		}
	} else if keys := slices.Sorted(maps.Keys(a.Annotations)); len(keys) > 0 {
		record.Annotations = map[string]string{}
		for _, key := range keys[:min(len(keys), maxAnnotations)] {
			record.Annotations[key] = clip(a.Annotations[key])
		}
	}
	if record.Mutations == nil && record.Annotations == nil {
		return nil
	}
	return &record
}
