package view

import (
	"slices"

	"wake/schemas/event"
)

// Events lists the events that the facts name, any of which a reactor may give as a cause. Some may repeat.
func (f *Facts) Events() []event.Seq {
	named := append(f.Marks.events(), f.Version)
	for _, note := range f.Notes {
		named = append(named, note.Seq)
	}
	return named
}

// Events is as for Facts.
func (t *Tombstone) Events() []event.Seq { return append(t.Marks.events(), t.Deleted) }

func (m Marks) events() []event.Seq {
	all := []event.Seq{m.Created, m.Origin, m.Spec, m.Template, m.Scale, m.Ready, m.Labels, m.Owners, m.Progress, m.Options, m.Deleting}
	return slices.DeleteFunc(slices.Compact(all), func(seq event.Seq) bool { return seq == 0 })
}
