package view

import (
	"iter"

	"wake/schemas/event"
)

// failedCreate is the type of the note on an object for which admission would not let a reactor make another.
const failedCreate = "FailedCreate"

const refusedTerm = "r"

// Refused yields the objects of every kind that have a FailedCreate among their notes, however old.
func (v *View) Refused() iter.Seq[*Any] { return v.scan(event.Subject{}, refusedTerm) }
