package event

import "time"

// Micros is a length of time in microseconds.
type Micros int64

// MicrosOf rounds a duration down.
func MicrosOf(d time.Duration) Micros { return Micros(d.Microseconds()) }

// Duration is the inverse of MicrosOf.
func (m Micros) Duration() time.Duration { return time.Duration(m) * time.Microsecond }

// Timing is how long each step of a container's start took, in order. A quick pod's whole start is one event, so the
// log's own times cannot tell. It holds lengths and no times, so that the node's clock need not be right.
type Timing struct {
	// Pull is for finding the image, on the node or in a registry.
	Pull   Micros `json:"pull"`
	Create Micros `json:"create"`
	// Network is the wait for the pod's network, which is attached during the steps before.
	Network Micros `json:"network"`
	Start   Micros `json:"start"`
	// Running is from the start until the node reported it.
	Running Micros `json:"running"`
}
