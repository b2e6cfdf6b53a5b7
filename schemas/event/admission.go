package event

import "strings"

// Admission records what webhooks and policies did to a write that they let through.
type Admission struct {
	// Mutations are the calls in which a webhook changed the object, in order.
	Mutations []Mutation `json:"mutations,omitempty"`
	// Annotations are what webhooks and policies had to say for the audit trail.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Mutation is one webhook's change to an object.
type Mutation struct {
	Configuration string `json:"configuration"`
	Webhook       string `json:"webhook"`
	// Paths are the places that its patch touched, as JSON pointers. A long list is cut short.
	Paths []string `json:"paths,omitempty"`
	// Containers are those that it added to a pod, or to a template of pods.
	Containers []string `json:"containers,omitempty"`
}

// Deed says what the webhook did, as in "injected container sidecar".
func (m Mutation) Deed() string {
	switch {
	case len(m.Containers) == 1:
		return "injected container " + m.Containers[0]
	case len(m.Containers) > 1:
		return "injected containers " + strings.Join(m.Containers, ", ")
	case len(m.Paths) > 0:
		return "changed " + strings.Join(m.Paths, ", ")
	}
	return "changed it"
}
