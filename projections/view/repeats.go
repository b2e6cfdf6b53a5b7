package view

import "time"

// floodPause is how long an object that has used up its notes must wait for each further one.
const floodPause = time.Hour

// Repeats reports whether a note would add nothing to the log. It does not if the object has said the same since its
// spec or readiness last changed, or has said so much since then that the wording must be all that varies.
func (f *Facts) Repeats(noteType, reason string, now time.Time) bool {
	turn := max(f.Marks.Spec, f.Marks.Ready, f.Marks.Deleting)
	since := 0
	for _, note := range f.Notes {
		if note.Seq < turn {
			continue
		}
		if note.Type == noteType && note.Reason == reason {
			return true
		}
		if note.Type == noteType {
			since++
		}
	}
	last, _ := f.LastNote(noteType)
	return since >= MaxNotes/2 && now.Sub(last.Time) < floodPause
}
