// Package history judges what a cluster's clients were told, given the log that the cluster ended with.
//
// The clients share a few keys. No value is written twice, so a value names its write, and an update or a delete names
// the value that it replaces.
package history

import (
	"fmt"
	"time"

	"wake/schemas/event"
)

// Verb is what a client asks for.
type Verb string

// The verbs.
const (
	Read   Verb = "read"
	Create Verb = "create"
	Update Verb = "update"
	Delete Verb = "delete"
)

// Outcome is what a client learns.
type Outcome string

// The outcomes.
const (
	Done     Outcome = "done"
	Missing  Outcome = "missing"  // the key has no value
	Conflict Outcome = "conflict" // it has one, and not the one to be replaced
	Refused  Outcome = "refused"  // nothing was done, and nothing learned
	Unknown  Outcome = "unknown"  // it may take effect at any time after the call, or never
)

// Change is a write, as the log or a watch shows it.
type Change struct {
	Verb Verb
	Key  string
	// Value is the new one, or the one that was deleted.
	Value   string
	Version event.Seq
}

// Operation is one request and its answer.
type Operation struct {
	// Change is what was asked for, or read. Only the answer to a read, a create or an update gives its Version.
	Change
	// Replaces is the value that an update or a delete needs the key to have.
	Replaces string
	Outcome  Outcome
	Client   string
	// Call and Return are on one clock for all clients.
	Call, Return time.Duration
}

// Wrote reports whether this is a write that was acknowledged.
func (o Operation) Wrote() bool { return o.Verb != Read && o.Outcome == Done }

func (o Operation) String() string {
	return fmt.Sprintf("%v to %v, %s: %s %s %q in place of %q: %s, version %d",
		o.Call.Round(time.Millisecond), o.Return.Round(time.Millisecond), o.Client, o.Verb, o.Key, o.Value, o.Replaces, o.Outcome, o.Version)
}

// write is a change without its version, which its client may never have learned.
func (c Change) write() Change {
	c.Version = 0
	return c
}

// versions gives each write's place in a log.
func versions(log []Change) map[Change]event.Seq {
	places := map[Change]event.Seq{}
	for _, c := range log {
		places[c.write()] = c.Version
	}
	return places
}
