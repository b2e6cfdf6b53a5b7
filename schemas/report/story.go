package report

import (
	"strings"
	"time"

	"wake/schemas/event"
)

// StoryRoute answers GET ?id=SEQ with a Story.
const StoryRoute = "/wake/v1/story"

// Story is one event in its setting. It holds no object, and no value of a Secret.
type Story struct {
	Headline
	Request *event.Request `json:"request,omitempty"`
	Notices []event.Notice `json:"notices,omitempty"`
	// Difference is what it did to its object, and Status what it did to that object's status.
	Difference *Difference   `json:"difference,omitempty"`
	Status     []FieldChange `json:"status,omitempty"`
	// Causes lead from the root to the event's own cause.
	Causes []Headline `json:"causes"`
	// Origin is the root of its object's making, for a surprise such as a crash, which has no causes.
	Origin *Headline `json:"origin,omitempty"`
	// Effects are all that it led to, in the order of the log. More means that they go on.
	Effects []Headline `json:"effects"`
	More    bool       `json:"more,omitempty"`
	// Rollout is the request of the one that it belongs to.
	Rollout *Headline `json:"rollout,omitempty"`
	Undo    Undo      `json:"undo"`
	// Logs is set for a pod.
	Logs *PodLogs `json:"logs,omitempty"`
}

// Headline is an event in a line.
type Headline struct {
	Event event.Seq `json:"event"`
	Cause event.Seq `json:"cause,omitempty"`
	// Withheld says why there is nothing else: the event is "hidden" from the caller, or "trimmed".
	Withheld string        `json:"withheld,omitempty"`
	Time     time.Time     `json:"time,omitzero"`
	Type     string        `json:"type,omitempty"`
	Subject  event.Subject `json:"subject,omitzero"`
	Actor    string        `json:"actor,omitempty"`
	Reason   string        `json:"reason,omitempty"`
	// Warning means that `kubectl describe` shows it as one.
	Warning bool `json:"warning,omitempty"`
}

// HeadlineOf sums up an event.
func HeadlineOf(ev *event.Event) Headline {
	h := Headline{
		Event: ev.ID, Cause: ev.Cause, Time: ev.Time.UTC(), Type: strings.TrimPrefix(ev.Type, event.TypePrefix),
		Subject: ev.Subject, Actor: ev.Actor, Reason: ev.Data.Reason,
	}
	for _, notice := range ev.Data.Notices {
		h.Warning = h.Warning || notice.Warning
	}
	return h
}

// Undo is the restore that takes back the request behind an event or, in Obstacle, why there is none.
type Undo struct {
	Subject  event.Subject `json:"subject,omitzero"`
	To       event.Seq     `json:"to,omitempty"`
	Obstacle string        `json:"obstacle,omitempty"`
}

// PodLogs says at which moments to ask for a pod's logs.
type PodLogs struct {
	Containers []string `json:"containers"`
	// Then is the event's own moment, if a container had started by it.
	Then event.Seq `json:"then,omitempty"`
	// End is the pod's last moment, if it is gone.
	End event.Seq `json:"end,omitempty"`
}
