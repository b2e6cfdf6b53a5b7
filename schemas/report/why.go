package report

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/event"
)

// WhyRoute answers with a Why. docs/why.md lists its parameters.
const WhyRoute = "/wake/v1/why"

// Why explains the latest object to have had a name, whether or not it still exists.
type Why struct {
	Subject event.Subject `json:"subject"`
	UID     types.UID     `json:"uid"`
	// Turn is the latest turn of the object's fate, and Chain leads from the root cause to it.
	Turn  Turn   `json:"turn"`
	Chain []Link `json:"chain"`
	// Earlier are turns before that one, newest first: the object's making, and the deletion of one that had its name.
	Earlier []Milestone `json:"earlier,omitempty"`
	// Mutations are what webhooks changed in the object when it was made.
	Mutations []event.Mutation `json:"mutations,omitempty"`
	// Restarts are a pod's latest, oldest first, of RestartCount in all.
	Restarts     []Restart `json:"restarts,omitempty"`
	RestartCount int       `json:"restartCount,omitempty"`
	// Trimmed is the last event that is gone from the log, if the object is that old.
	Trimmed event.Seq `json:"trimmed,omitempty"`
	// Findings are what is wrong with the object or with what it depends on, the gravest first.
	Findings []Finding `json:"findings,omitempty"`
	// Path is the way of a request, for a Service, an Ingress, a Gateway or an HTTPRoute.
	Path []Hop `json:"path,omitempty"`
	// At is the past moment that the answer is for, if one was asked about.
	At *Moment `json:"at,omitempty"`
}

// Events are the chain's, root first. One that is hidden or trimmed has its Link in its place, so that no later one passes for it.
func (w *Why) Events() []any {
	events := make([]any, len(w.Chain))
	for i, link := range w.Chain {
		if events[i] = link.Event; link.Event == nil {
			events[i] = link
		}
	}
	return events
}

// Turn is a change in an object's fate.
type Turn string

// The turns.
const (
	TurnMade      Turn = "made"
	TurnChanged   Turn = "changed"
	TurnRestarted Turn = "restarted"
	TurnDeleting  Turn = "deleting"
	TurnDeleted   Turn = "deleted"
)

// Link is one event. Outside a chain, the event comes without its object.
type Link struct {
	ID event.Seq `json:"id"`
	// Hidden means that the caller may not read the event's object. There is then nothing but the ID.
	Hidden bool `json:"hidden,omitempty"`
	// Trimmed means that the event is no longer on the log. There is then nothing but the ID either.
	Trimmed bool         `json:"trimmed,omitempty"`
	Event   *event.Event `json:"event,omitempty"`
	// Changes are what an update changed, besides status.
	Changes []FieldChange `json:"changes,omitempty"`
	// AfterGap means that links before this one were left out of a chain that is too long.
	AfterGap bool `json:"afterGap,omitempty"`
}

// Milestone is a turn, with its root cause but not the links between.
type Milestone struct {
	Turn Turn      `json:"turn"`
	ID   event.Seq `json:"id"`
	// Time is zero if the event has been trimmed.
	Time time.Time `json:"time,omitzero"`
	Root Link      `json:"root"`
}

// Restart is a container's start after it had exited.
type Restart struct {
	ID        event.Seq `json:"id"`
	Time      time.Time `json:"time"`
	Container string    `json:"container"`
	// Count is the container's restartCount from then on.
	Count int `json:"count"`
	// Exit is the event that told of the end of the run before, and Root is that event's root cause.
	Exit     event.Seq `json:"exit"`
	ExitCode int32     `json:"exitCode"`
	Reason   string    `json:"reason"`
	Root     Link      `json:"root"`
}
