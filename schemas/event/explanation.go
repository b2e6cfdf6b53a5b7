package event

import "strings"

// Explanation is the event's reason or, for a request that has none, how it came.
func (e *Event) Explanation() string {
	request := e.Data.Request
	if request == nil || e.Data.Reason != "" {
		return e.Data.Reason
	}
	text := strings.TrimSpace(request.Verb + " " + request.Subresource)
	if request.Address != "" {
		text += " from " + request.Address
	}
	if request.Impersonator != "" {
		text += ", impersonated by " + request.Impersonator
	}
	return text
}
