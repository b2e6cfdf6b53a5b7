package report

import (
	"wake/schemas/event"
	"wake/schemas/member"
)

// StatusRoute answers GET with a Status.
const StatusRoute = "/wake/v1/status"

// Status is how the cluster's machines stand.
type Status struct {
	// Leader is the node that appends to the log.
	Leader string `json:"leader"`
	// Replicas counts the servers whose store was just seen to hold every event up to Head.
	Replicas int       `json:"replicas"`
	Head     event.Seq `json:"head"`
	// Members has the servers and then the agents, each by name.
	Members []Member `json:"members"`
}

// Member is one machine.
type Member struct {
	Name      string      `json:"name"`
	Role      member.Role `json:"role"`
	Connected bool        `json:"connected"`
	// Lag is how many events the log has past the last that the machine confirmed, or 0 if none of them concerns it.
	// It is null if the server has not heard from the machine lately.
	Lag *uint64 `json:"lag"`
	// Disk is a server's.
	Disk *Disk `json:"disk,omitempty"`
	// Problem says why a server is not among Replicas.
	Problem string `json:"problem,omitempty"`
}

// Progress is what one server tells another of itself.
type Progress struct {
	// Folded is the last event in its projection, if that is open.
	Folded *event.Seq `json:"folded,omitempty"`
	Disk   *Disk      `json:"disk,omitempty"`
}

// Disk is what a server's history takes, and the room on the file system that it is on.
type Disk struct {
	LogBytes        int64 `json:"logBytes"`
	ProjectionBytes int64 `json:"projectionBytes"`
	FreeBytes       int64 `json:"freeBytes"`
	TotalBytes      int64 `json:"totalBytes"`
}
