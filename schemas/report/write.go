package report

import "wake/schemas/event"

// Action is what a write does to an object.
type Action string

// The actions.
const (
	Create    Action = "create"
	Update    Action = "update"
	Unchanged Action = "unchanged"
	Refused   Action = "refused"
)

// Write is what a plan or a restore does, or would do, to one object.
type Write struct {
	Subject event.Subject `json:"subject"`
	Action  Action        `json:"action"`
	// Changes are an update's. A Secret's have no values.
	Changes  []FieldChange `json:"changes,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
	// Error is why it was refused.
	Error string `json:"error,omitempty"`
	// Event is the write's place on the log, if it was appended.
	Event event.Seq `json:"event,omitempty"`
}

// AnyRefused reports whether any of the writes was.
func AnyRefused(writes []Write) bool {
	for _, w := range writes {
		if w.Action == Refused {
			return true
		}
	}
	return false
}
