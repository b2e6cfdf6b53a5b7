package nodelink

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// UsagePath is where a GET has an agent read its cgroups. The answer is a Usage.
const UsagePath = "/usage"

// Usage is what a node and its running pods use. It never goes on the log.
type Usage struct {
	Span
	Node Load                   `json:"node"`
	Pods map[types.UID]PodUsage `json:"pods,omitempty"`
}

// PodUsage has each of a pod's running containers, by name.
type PodUsage struct {
	Span
	Containers map[string]Load `json:"containers"`
}

// Span is the time over which CPU use is averaged. Memory is read at its end.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Load is CPU in billionths of a core, and the working set of memory in bytes.
type Load struct {
	NanoCores int64 `json:"nanoCores"`
	Bytes     int64 `json:"bytes"`
}
