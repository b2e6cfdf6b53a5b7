package report

import (
	"time"

	"wake/schemas/event"
)

// DiffRoute compares two moments, and answers with a Difference a line.
const DiffRoute = "/wake/v1/diff"

// Difference is one object that is not the same at two moments, or one resource that could not be compared.
type Difference struct {
	Resource  string         `json:"resource"`
	Namespace string         `json:"namespace,omitempty"`
	Name      string         `json:"name,omitempty"`
	Change    DifferenceKind `json:"change"`
	// From and To are the versions at those moments. One is absent where the object did not exist.
	From *ObjectVersion `json:"from,omitempty"`
	To   *ObjectVersion `json:"to,omitempty"`
	// Fields are given only for an object that existed at both moments.
	Fields []FieldChange `json:"fields,omitempty"`
	// Hunks are a unified diff of the object as YAML, without the lines that name the two sides.
	Hunks string `json:"hunks,omitempty"`
	// Forgotten means that a Secret's values could not be compared, as `wake forget` destroyed one side's.
	Forgotten bool `json:"forgotten,omitempty"`
}

// DifferenceKind is how an object differs.
type DifferenceKind string

// The kinds of Difference.
const (
	ObjectAdded   DifferenceKind = "added"
	ObjectRemoved DifferenceKind = "removed"
	ObjectChanged DifferenceKind = "changed"
	// ObjectReplaced means that another object has the name, whether or not its fields differ.
	ObjectReplaced DifferenceKind = "replaced"
	// ResourceForbidden has no name. The caller may not list the resource, which may or may not have changed.
	ResourceForbidden DifferenceKind = "forbidden"
)

// ObjectVersion is the event that wrote a version of an object.
type ObjectVersion struct {
	Event event.Seq `json:"event"`
	Time  time.Time `json:"time"`
	Actor string    `json:"actor"`
}
