package view

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/event"
	"wake/schemas/kind"
)

// Entry is an object with what the log says of its past. Both are shared: copy before you change them.
type Entry[T kind.Object] struct {
	Object T
	*Facts
}

// Any is an entry of any kind.
type Any = Entry[kind.Object]

// Facts is what a view knows of an object besides its content.
// Checkpoints hold its JSON and that of Tombstone, so a member may be added to them, but none renamed.
type Facts struct {
	Kind    *kind.Kind    `json:"-"`
	Subject event.Subject `json:"subject"`
	// Version is the object's latest put, and its resourceVersion.
	Version event.Seq `json:"version"`
	Marks   Marks     `json:"marks"`
	Claims  []string  `json:"claims,omitempty"`
	// Notes are the latest notes on the object, oldest first, and at most MaxNotes.
	Notes []Note `json:"notes,omitempty"`
}

// Marks are the events that last changed each part of an object. Reactors name them as causes.
// Creation counts as a change of every part.
type Marks struct {
	Created event.Seq `json:"created"`
	// Origin is the cause of Created, which tells what the object was made in answer to.
	Origin event.Seq `json:"origin,omitempty"`
	// Spec, Template, Scale and Ready follow the kind's Facets.
	Spec     event.Seq `json:"spec"`
	Template event.Seq `json:"template"`
	Scale    event.Seq `json:"scale"`
	Ready    event.Seq `json:"ready"`
	Labels   event.Seq `json:"labels"`
	Owners   event.Seq `json:"owners"`
	// Progress and Options follow Facets too, but few objects have them, so they are 0 until the first change.
	Progress event.Seq `json:"progress,omitempty"`
	Options  event.Seq `json:"options,omitempty"`
	// Deleting is the event that set deletionTimestamp, or 0.
	Deleting event.Seq `json:"deleting,omitempty"`
}

// MaxNotes bounds Facts.Notes.
const MaxNotes = 8

// Note is an event that was about an object but did not change it.
type Note struct {
	Seq    event.Seq `json:"seq"`
	Time   time.Time `json:"time"`
	Type   string    `json:"type"` // without event.TypePrefix
	Reason string    `json:"reason"`
}

// LastNote finds the latest note of a type.
func (f *Facts) LastNote(noteType string) (Note, bool) {
	return f.LastNoteFunc(func(n Note) bool { return n.Type == noteType })
}

// NoteSaying finds the latest note whose reason begins with some words.
func (f *Facts) NoteSaying(opening string) (Note, bool) {
	return f.LastNoteFunc(func(n Note) bool { return strings.HasPrefix(n.Reason, opening) })
}

// LastNoteFunc finds the latest note that matches.
func (f *Facts) LastNoteFunc(matches func(Note) bool) (Note, bool) {
	for _, note := range slices.Backward(f.Notes) {
		if matches(note) {
			return note, true
		}
	}
	return Note{}, false
}

// MaxTombstones is how many of the latest deletions a view remembers.
const MaxTombstones = 8192

// Tombstone is what remains of a deleted object.
type Tombstone struct {
	Subject    event.Subject `json:"subject"`
	UID        types.UID     `json:"uid"`
	Controller types.UID     `json:"controller,omitempty"`
	// Node is the one that it belonged to, if any.
	Node string `json:"node,omitempty"`
	// Marks are the object's last. Deleting is 0 if it went in one step.
	Marks   Marks     `json:"marks"`
	Deleted event.Seq `json:"deleted"`
}

// Change is one step from a view to the next. Old is nil for a creation, and New for a deletion.
// For a note, both hold the same object.
type Change struct {
	Kind     *kind.Kind
	Subject  event.Subject
	Old, New *Any
}

// Latest is the object after the change or, for a deletion, before it.
func (c Change) Latest() *Any {
	if c.New != nil {
		return c.New
	}
	return c.Old
}

// Objects gives both sides of a change, typed, if it is of kind k. A missing side is nil.
func Objects[T kind.Object](c Change, k kind.Of[T]) (before, after T, ok bool) {
	if c.Kind != k.Kind {
		return before, after, false
	}
	if c.Old != nil {
		before = c.Old.Object.(T)
	}
	if c.New != nil {
		after = c.New.Object.(T)
	}
	return before, after, true
}
