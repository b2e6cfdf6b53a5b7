package rollout

import (
	"slices"
	"strings"

	"wake/projections"
	"wake/projections/delta"
	"wake/schemas/event"
	"wake/schemas/report"
)

// changesBy gives what one event did to the workload.
func (w *Workload) changesBy(ev *event.Event) ([]report.FieldChange, error) {
	before, err := w.storedAt(ev.ID - 1)
	if err != nil {
		return nil, err
	}
	return delta.Fields(before, ev.Data.Object)
}

// changes compares the template with the last revision's, as several edits may roll out together after a pause.
func (r *Rollout) changes() ([]report.FieldChange, error) {
	own, err := r.changesBy(r.request)
	if err != nil {
		return nil, err
	}
	previous, err := firstStart(r.log.Turns(projections.Query{Subject: r.subject, Through: r.start.ID - 1, NewestFirst: true}))
	if err != nil || previous == 0 {
		return own, err
	}
	last, err := r.log.Event(previous)
	if err != nil || last.UID != r.UID {
		return own, err
	}
	since, err := delta.Fields(last.Data.Object, r.start.Data.Object)
	ofTemplate := func(c report.FieldChange) bool { return strings.HasPrefix(c.Path, "spec.template.") }
	since = slices.DeleteFunc(since, func(c report.FieldChange) bool { return !ofTemplate(c) })
	return append(since, slices.DeleteFunc(own, ofTemplate)...), err
}
