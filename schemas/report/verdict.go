package report

import "wake/schemas/event"

// CheckRoute makes decisions again, and answers with a Verdict a line.
const CheckRoute = "/wake/v1/replay/check"

// Verdict says whether a reactor, given a decision's recorded input, decides the same again.
type Verdict struct {
	// Event is the first of the decision's events.
	Event   event.Seq `json:"event"`
	Reactor string    `json:"reactor"`
	Key     string    `json:"key,omitempty"`
	View    event.Seq `json:"view"`
	// RecordedVersion is that of the reactor that decided, and Version that of today's, or 0 if there is none.
	RecordedVersion int  `json:"recordedVersion"`
	Version         int  `json:"version"`
	Same            bool `json:"same"`
	// Problem is why the decision could not be made again.
	Problem string `json:"problem,omitempty"`
}
