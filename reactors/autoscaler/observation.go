package autoscaler

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/schemas/autoscaling"
)

// Observation is all that a decision knows besides the view. Its events record it, so its JSON may only be added to.
type Observation struct {
	// Sensed is false in a plan, where only an autoscaler's bounds can be foreseen.
	Sensed bool `json:"sensed,omitempty"`
	// Unmetered says that the cluster takes no readings.
	Unmetered bool `json:"unmetered,omitempty"`
	// Pods are by name.
	Pods map[string]Reading `json:"pods,omitempty"`

	// Advice has each number of replicas that earlier readings called for, with the last time that they did.
	Advice []Advice `json:"advice,omitempty"`
	// Steps are the autoscaler's own. Forgotten is the time of the last that was taken before this leader looked.
	Steps     []Step    `json:"steps,omitempty"`
	Forgotten time.Time `json:"forgotten,omitzero"`
	Drift     Drift     `json:"drift,omitzero"`
}

// Reading is what a pod's containers use. CPU is the average since From.
type Reading struct {
	From       time.Time      `json:"from"`
	Containers map[string]Use `json:"containers"`
}

// Use is one container's.
type Use struct {
	MilliCores int64 `json:"milliCores"`
	Bytes      int64 `json:"bytes"`
}

// Advice is a number of replicas that the load called for.
type Advice struct {
	Time     time.Time `json:"time"`
	Replicas int32     `json:"replicas"`
}

// Step is one change of the target's replicas.
type Step struct {
	Time time.Time `json:"time"`
	From int32     `json:"from"`
	To   int32     `json:"to"`
}

// Drift says in what way the stored status has been out of date at every look since a time.
type Drift struct {
	Way   string    `json:"way"`
	Since time.Time `json:"since"`
}

// of sums a metric over the containers that it covers, and reports whether there are any.
func (r Reading) of(m autoscaling.Metric) (total float64, found bool) {
	for name, use := range r.Containers {
		if m.Container != "" && name != m.Container {
			continue
		}
		if found = true; m.Resource == corev1.ResourceCPU {
			total += float64(use.MilliCores)
		} else {
			total += float64(use.Bytes)
		}
	}
	return total, found
}
