package report

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/event"
)

// BlameRoute answers with a Blame.
const BlameRoute = "/wake/v1/blame"

// Blame says who gave each of an object's fields its value. If the name was used again, it is about the latest object.
type Blame struct {
	Subject event.Subject `json:"subject"`
	UID     types.UID     `json:"uid"`
	// Deleted is set if the object is gone. The fields are then its last.
	Deleted *ObjectVersion `json:"deleted,omitempty"`
	// Forgotten means that a Secret's keys are missing, as `wake forget` destroyed its last version.
	Forgotten bool `json:"forgotten,omitempty"`
	// Trimmed is the last event that is gone from the log, if a field may have been set that early.
	Trimmed event.Seq `json:"trimmed,omitempty"`
	// Fields are those of the spec or, for a kind that has none, all but the metadata and the status.
	Fields []BlamedField `json:"fields"`
}

// BlamedField is a field with the event that last changed it.
type BlamedField struct {
	// Path is as in FieldChange.
	Path string `json:"path"`
	// Value is absent for a Secret's data.
	Value json.RawMessage `json:"value,omitempty"`
	ObjectVersion
	// Impersonator is who authenticated, if that is not the actor.
	Impersonator string `json:"impersonator,omitempty"`
	// OnBehalfOf is the actor of the event's root, if that is another, and the caller may read the root.
	OnBehalfOf string `json:"onBehalfOf,omitempty"`
	// OrEarlier means that the version before was forgotten or trimmed, so that it may have had the value already.
	OrEarlier bool `json:"orEarlier,omitempty"`
}
