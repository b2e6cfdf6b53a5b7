package store

import (
	"cmp"
	"context"
	"strings"

	"wake/events"
	"wake/schemas/event"
)

// maxText bounds a reason or a notice's message, which may quote a container's output.
const maxText = 2048

func clip(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// draft makes a write's event, but for what only the sequencer knows.
func (tx *transaction) draft(ctx context.Context, w *write) (d events.Draft, err error) {
	origin, eventType := w.origin, w.origin.Type
	d.Subject, d.UID, d.Node = w.subject, w.object.GetUID(), w.kind.Node(w.object)
	d.Actor, d.Cause = origin.Actor, origin.Cause
	d.Data = event.Data{Op: w.op, Reason: clip(origin.Reason), Request: origin.Request, Decision: origin.Decision, Admission: w.admission}
	for _, notice := range origin.Notices {
		notice.Message, notice.Regarding = clip(notice.Message), cmp.Or(notice.Regarding, w.kind.Reference(w.object))
		d.Data.Notices = append(d.Data.Notices, notice)
	}

	switch w.op {
	case event.Put:
		eventType, d.Data.Claims = cmp.Or(eventType, w.kind.TypeOf(w.object, w.old)), w.kind.Claims(w.object)
	case event.Delete:
		eventType = w.kind.TypeOf(nil, w.object)
		// Whatever completed a deletion, it happened because someone asked for it.
		if entry := tx.View().Lookup(w.subject); entry != nil {
			d.Cause = cmp.Or(entry.Marks.Deleting, d.Cause)
		}
	}
	d.Type = event.TypePrefix + eventType

	switch {
	case w.op == event.Note:
	case w.record != nil:
		d.Data.Object, d.Data.Sealed = w.record.Object, w.record.Sealed
	case w.kind.Sealed:
		d.Data.Object, d.Data.Sealed, err = tx.seal(ctx, w)
	default:
		d.Data.Object = w.encoded
	}
	return d, err
}
