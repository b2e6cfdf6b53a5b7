package report

import "wake/schemas/event"

// Hop is one step on the path of a request.
type Hop struct {
	// Depth says what it follows from: the last hop before it that has a smaller one.
	Depth int `json:"depth"`
	// Subject is zero for a part of an object, such as a rule or a listener.
	Subject event.Subject `json:"subject,omitzero"`
	Says    string        `json:"says,omitempty"`
	// Severity and Cause are those of the gravest finding at this hop, if it has any.
	Severity Severity `json:"severity,omitempty"`
	Cause    string   `json:"cause,omitempty"`
}

// The stages of a request's path, ahead of and after those of a Service.
const (
	StageClass         Stage = "Class"
	StageListener      Stage = "Listener"
	StageCertificate   Stage = "Certificate"
	StageNotAccepted   Stage = "NotAccepted"
	StageBackend       Stage = "Backend"
	StageNetworkPolicy Stage = "NetworkPolicy"
)
