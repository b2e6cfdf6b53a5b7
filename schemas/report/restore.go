package report

import "wake/schemas/event"

// RestoreRoute answers POST ?resource=&namespace=&name=&to=WHEN&withConfig=BOOL&dryRun=BOOL with a Restoration.
const RestoreRoute = "/wake/v1/restore"

// Restoration is what a restore did or, if it was not applied, would do.
type Restoration struct {
	To Moment `json:"to"`
	// Applied is false for a dry run, and if a write would be refused, in which case none is made.
	Applied bool    `json:"applied"`
	Writes  []Write `json:"writes"`
	// Caveats say what it cannot bring back, or leaves as it is.
	Caveats []Caveat `json:"caveats,omitempty"`
}

// Caveat is a sentence about an object.
type Caveat struct {
	Subject event.Subject `json:"subject"`
	Message string        `json:"message"`
}
