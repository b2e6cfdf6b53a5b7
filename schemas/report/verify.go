package report

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/event"
)

const (
	// VerifyRoute answers GET ?extends=HASH with JSON Lines of VerifyStep.
	VerifyRoute = "/wake/v1/verify"
	// ExportRoute answers GET ?since=WHEN&until=WHEN with an export.
	ExportRoute = "/wake/v1/export"
)

// VerifyStep says how far a verification has come. The last step has its result.
type VerifyStep struct {
	Done   event.Seq     `json:"done"`
	Of     event.Seq     `json:"of"`
	Result *Verification `json:"result,omitempty"`
}

// Verification is what a check of the log, or of an export, found.
type Verification struct {
	// Problem is the first fault found, or empty if all is well.
	Problem string `json:"problem,omitempty"`
	// First and Head are the first and last event checked, and Hash and Time the head's.
	First event.Seq        `json:"first"`
	Head  event.Seq        `json:"head"`
	Hash  event.Hash       `json:"hash"`
	Time  metav1.MicroTime `json:"time"`
	// Extends is the event with the earlier hash that was given, if one was.
	Extends event.Seq `json:"extends,omitempty"`
}

// Pass takes in the next event, whose hash and link have been checked.
func (v *Verification) Pass(ev *event.Event, hash event.Hash, earlier *event.Hash) {
	if v.First == 0 {
		v.First = ev.ID
	}
	v.Head, v.Hash, v.Time = ev.ID, hash, ev.Time
	switch {
	case earlier == nil:
	case *earlier == hash:
		v.Extends = ev.ID
	case *earlier == ev.PrevHash:
		v.Extends = ev.ID - 1
	}
}

// Conclude records how the check ended.
func (v *Verification) Conclude(err error, earlier *event.Hash) {
	if err != nil {
		v.Problem = err.Error()
	} else if earlier != nil && v.Extends == 0 {
		v.Problem = "no event has the hash " + earlier.String() + ": this history is not an extension of that one"
		if v.First > 1 {
			v.Problem += ", unless that one ends before event " + (v.First - 1).String() + ", which only the earlier events can show"
		}
	}
}
