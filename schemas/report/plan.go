package report

import (
	"encoding/json"

	"wake/schemas/event"
)

// PlanRoute answers a POST of a PlanRequest with a Plan.
const PlanRoute = "/wake/v1/plan"

// Limits of a PlanRequest.
const (
	MaxPlanBytes   = 16 << 20
	MaxPlanObjects = 1000
)

// PlanRequest is manifests to apply in order. One of a namespaced kind names its namespace.
type PlanRequest struct {
	Objects []json.RawMessage `json:"objects"`
}

// Plan is what would follow from applying some manifests.
type Plan struct {
	// Base is the event after which the cluster was forked.
	Base   event.Seq `json:"base"`
	Writes []Write   `json:"writes"`
	// Pods are those that would start, stop or wait, in the order of their first event.
	Pods []PlannedPod `json:"pods"`
	// DeletedClaims are the PersistentVolumeClaims that would go, as under a StatefulSet's retention policy.
	DeletedClaims []Caveat `json:"deletedClaims,omitempty"`
	// Problems are the reactors' writes that would be refused, and whatever else keeps the plan from coming to rest.
	Problems []Caveat `json:"problems,omitempty"`
	// Events are those that would be appended, but for Hidden that the caller may not read.
	Events []*event.Event `json:"events"`
	Hidden int            `json:"hidden,omitempty"`
}

// Fate is what a plan has in store for a pod.
type Fate string

// The fates.
const (
	PodStarts  Fate = "starts"
	PodStops   Fate = "stops"
	PodPending Fate = "pending"
)

// PlannedPod is one pod in a plan. A new one would get another name.
type PlannedPod struct {
	Subject event.Subject `json:"subject"`
	Fate    Fate          `json:"fate"`
	Node    string        `json:"node,omitempty"`
	// Reason is why it stays Pending.
	Reason string `json:"reason,omitempty"`
}

// Fails reports whether something would be refused or stay Pending.
func (p *Plan) Fails() bool {
	for _, pod := range p.Pods {
		if pod.Fate == PodPending {
			return true
		}
	}
	return AnyRefused(p.Writes) || len(p.Problems) > 0
}
