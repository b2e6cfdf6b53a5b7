package nodelink

import "time"

const (
	// HeartbeatEvery is how often an agent sends a heartbeat.
	HeartbeatEvery = time.Second
	// DefaultGrace is how long a node may be silent before it counts as lost. It is then out of its Services within 10 s.
	DefaultGrace = 8 * time.Second
	// MinGrace outlasts two heartbeats that go missing.
	MinGrace = 3 * HeartbeatEvery
)

// Pulse is what the leader has heard of one node. Decisions record it, with its durations in nanoseconds.
type Pulse struct {
	// Silence counts from the node's last message, its creation, or the start of the leader's term, whichever is latest.
	Silence time.Duration `json:"silence,omitempty"`
	// Grace is how long it may last; 0 means for ever.
	Grace time.Duration `json:"grace,omitempty"`
}

// Lost reports whether the silence has lasted too long.
func (p Pulse) Lost() bool { return p.Grace > 0 && p.Silence >= p.Grace }

// Due gives the first time at which a node that is not lost could be, if there is one.
func (p Pulse) Due(now time.Time) (time.Time, bool) {
	return now.Add(p.Grace - p.Silence), p.Grace > p.Silence
}
