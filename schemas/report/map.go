package report

import (
	"time"

	"wake/schemas/event"
)

// MapRoute answers with a Map. docs/ui.md lists its parameters.
const MapRoute = "/wake/v1/map"

// Map is where the pods were just after one event, and which of them got traffic.
type Map struct {
	Seq  event.Seq `json:"seq"`
	Time time.Time `json:"time"`
	// First and Last are the moments that the log has.
	First event.Seq `json:"first"`
	Last  event.Seq `json:"last"`
	// Earlier are the last few events up to the moment, and Later the next few, both oldest first.
	Earlier  []Headline   `json:"earlier"`
	Later    []Headline   `json:"later"`
	Nodes    []MapNode    `json:"nodes"`
	Pods     []MapPod     `json:"pods"`
	Services []MapService `json:"services"`
	// More means that there were more objects than a map holds.
	More bool `json:"more,omitempty"`
	// Partial means that the caller may not list all that a map shows.
	Partial bool `json:"partial,omitempty"`
}

// MapNode is a node at a moment. Version is the event that had last written it.
type MapNode struct {
	Name    string    `json:"name"`
	Version event.Seq `json:"version"`
	Condition
}

// MapPod is a pod at a moment.
type MapPod struct {
	Subject event.Subject `json:"subject"`
	Version event.Seq     `json:"version"`
	Node    string        `json:"node,omitempty"`
	Condition
}

// MapService is a Service at a moment.
type MapService struct {
	Subject event.Subject `json:"subject"`
	Version event.Seq     `json:"version"`
	// Pods are its ready endpoints, and Addresses counts those that are no pod.
	Pods      []event.Subject `json:"pods"`
	Addresses int             `json:"addresses,omitempty"`
}
