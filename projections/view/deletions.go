package view

import (
	"iter"

	"wake/schemas/event"
)

// DeletedSince yields, newest first, the remembered deletions after seq.
func (v *View) DeletedSince(seq event.Seq) iter.Seq[*Tombstone] {
	return func(yield func(*Tombstone) bool) {
		v.tombstones.DescendGreaterThan(&Tombstone{Deleted: seq}, yield)
	}
}

// LastDeletion is the event that last deleted an object of that name, or 0 if none is remembered after seq.
// It uses no index, so it costs one step for each later deletion.
func (v *View) LastDeletion(s event.Subject, after event.Seq) event.Seq {
	for t := range v.DeletedSince(after) {
		if t.Subject == s {
			return t.Deleted
		}
	}
	return 0
}

// LastEdit is the object's latest put, or 0 if it is still as it was created.
func (f *Facts) LastEdit() event.Seq {
	if f.Version == f.Marks.Created {
		return 0
	}
	return f.Version
}
