package timeline

import (
	"cmp"
	"slices"

	"wake/projections"
	"wake/projections/health"
	"wake/schemas/event"
	"wake/schemas/report"
)

// examine finds what a name is ranked and filtered by, with a few seeks.
func (d *drawing) examine(s event.Subject) *candidate {
	c := &candidate{subject: s}
	if k := d.catalog.ByResource(s.Resource); k != nil {
		_, c.fares = health.Of(k.New())
	}
	c.changed = d.latest(s, projections.Changes, d.after()) != nil
	c.trouble = d.latest(s, projections.Troubles, d.after())
	if failing := d.living.failing[s]; failing != nil {
		n, ok, err := d.conditionAt(failing.Subject, d.through())
		if d.unexamined = cmp.Or(d.unexamined, err); ok {
			c.ailment = &report.Mark{Event: n.Seq, Time: n.Time, Subject: failing.Subject, Label: n.Reason}
		}
	}
	return c
}

func conditionsOf(s event.Subject) projections.Track {
	return projections.Track{Lane: s.String(), Sort: projections.Conditions, Resource: s.Resource}
}

// latest is a lane's last mark of a sort, or nil.
func (d *drawing) latest(s event.Subject, sort projections.Sort, after event.Seq) (last *report.Mark) {
	for _, track := range d.shown(s, sort) {
		if n, ok := d.tracks.Last(track, after, d.through()); ok {
			last, after = new(markOf(track, n)), n.Seq
		}
	}
	return last
}

// shown lists the tracks of a lane that the asker may read and has not filtered out.
func (d *drawing) shown(s event.Subject, sort projections.Sort) []projections.Track {
	return slices.DeleteFunc(d.tracks.In(s.String(), sort), func(t projections.Track) bool {
		return (sort == projections.Changes && d.Actor != "" && t.Detail != d.Actor) ||
			(t.Resource != s.Resource && !d.mayList(event.Subject{Resource: t.Resource, Namespace: s.Namespace}))
	})
}

func markOf(t projections.Track, n projections.Notch) report.Mark {
	return report.Mark{Event: n.Seq, Time: n.Time, Subject: n.Subject, Label: n.Reason, Actor: t.Detail}
}
