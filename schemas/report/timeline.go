package report

import (
	"time"

	"wake/schemas/event"
)

// TimelineRoute answers with a Timeline. docs/ui.md lists its parameters.
const TimelineRoute = "/wake/v1/timeline"

// Timeline is a stretch of the log, summed up to be drawn in so many columns.
type Timeline struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Began is the earliest moment that the log has, and Now is the server's clock.
	Began time.Time `json:"began"`
	Now   time.Time `json:"now"`
	// The stretch holds the events in (After, Through], and Activity counts them by column.
	After    event.Seq `json:"after"`
	Through  event.Seq `json:"through"`
	Activity []int     `json:"activity"`
	Lanes    []Lane    `json:"lanes"`
	// More means that lanes were left out, to keep within the limit.
	More bool `json:"more,omitempty"`
	// Partial means that the caller may not list every pod that was asked about.
	Partial bool `json:"partial,omitempty"`
	// Namespaces are those in which the caller may read something that exists now.
	Namespaces []string `json:"namespaces"`
}

// Lane is all the objects that had one name.
type Lane struct {
	Subject event.Subject `json:"subject"`
	Spans   []Span        `json:"spans"`
	// Changes are people's requests, and Troubles what went wrong, in the object or in what it controls.
	Changes  []Mark `json:"changes,omitempty"`
	Troubles []Mark `json:"troubles,omitempty"`
	// Ailment is what is still wrong there at the end of the stretch.
	Ailment *Mark `json:"ailment,omitempty"`
	// Children are what it controlled, if it was asked for as open. More means that some were left out.
	Children []Lane `json:"children,omitempty"`
	More     bool   `json:"more,omitempty"`
}

// Span is a condition, from the event that brought it until the next span. The first may begin before the stretch.
type Span struct {
	Event event.Seq `json:"event"`
	Time  time.Time `json:"time"`
	Condition
}

// Mark is the latest of the events of one sort in one column.
type Mark struct {
	Event   event.Seq     `json:"event"`
	Time    time.Time     `json:"time"`
	Subject event.Subject `json:"subject"`
	// Label is the type of a change, or a word for a trouble.
	Label string `json:"label"`
	Actor string `json:"actor,omitempty"`
	// Others counts the earlier ones that it stands for, up to MaxOthers.
	Others int `json:"others,omitempty"`
}

// MaxOthers is where a Mark stops counting.
const MaxOthers = 9

// Condition is how an object fares.
type Condition struct {
	State State `json:"state"`
	// Reason says more, in a word such as CrashLoopBackOff.
	Reason string `json:"reason,omitempty"`
	// Ready and Wanted count a workload's pods.
	Ready  int32 `json:"ready,omitempty"`
	Wanted int32 `json:"wanted,omitempty"`
}

// State is the gist of a Condition.
type State string

// The states.
const (
	StateReady    State = "ready"
	StateChanging State = "changing"
	StateDegraded State = "degraded"
	StateFailing  State = "failing"
	StateIdle     State = "idle"
	StateStopping State = "stopping"
	StateGone     State = "gone"
)
