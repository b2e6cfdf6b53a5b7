package report

import "wake/schemas/event"

// ForgetRoute answers POST ?resource=secrets&namespace=NS&name=NAME&dryRun=BOOL with a Forgetting.
const ForgetRoute = "/wake/v1/forget"

// Forgetting tells which versions of a Secret lost their values, or would.
type Forgetting struct {
	Subject  event.Subject `json:"subject"`
	Versions []event.Seq   `json:"versions"`
	// Spared is the current version, unless the Secret has been deleted.
	Spared event.Seq `json:"spared,omitempty"`
	// Event records it on the log, unless this was a dry run or there was nothing left to forget.
	Event event.Seq `json:"event,omitempty"`
}
