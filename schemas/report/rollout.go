package report

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/event"
)

// The routes about a workload's rollouts.
const (
	// RolloutsRoute answers with a Rollout a line, oldest first.
	RolloutsRoute = "/wake/v1/rollouts"
	// ReplayRoute answers with a Replay.
	ReplayRoute = "/wake/v1/replay"
	// ReplayEventsRoute answers with a rollout's request and the events that it led to, one a line.
	ReplayEventsRoute = "/wake/v1/replay/events"
)

// RolloutOutcome is how a rollout ended or, if it has not, how it stands.
type RolloutOutcome string

// The outcomes. The first three are final.
const (
	RolloutCompleted   RolloutOutcome = "completed"
	RolloutSuperseded  RolloutOutcome = "superseded"
	RolloutDeleted     RolloutOutcome = "deleted"
	RolloutProgressing RolloutOutcome = "progressing"
	RolloutPaused      RolloutOutcome = "paused"
	RolloutStalled     RolloutOutcome = "stalled"
)

// Rollout is one revision of a workload.
type Rollout struct {
	Subject event.Subject `json:"subject"`
	// UID tells apart the workloads that have had one name, each of which counts its revisions from 1.
	UID      types.UID `json:"uid"`
	Revision uint64    `json:"revision"`
	Images   []string  `json:"images"`
	// Request is the event that changed the template.
	Request RolloutStep    `json:"request"`
	Outcome RolloutOutcome `json:"outcome"`
	// Stalled means that it was past its progress deadline when it was last seen, and did not complete.
	Stalled bool `json:"stalled,omitempty"`
	// End is the event that made the outcome final: the completion, the next request, or the deletion.
	End *RolloutStep `json:"end,omitempty"`
}

// Replay is all that the log knows of one rollout.
type Replay struct {
	Rollout
	// Gone means that the workload has been deleted, even if another now has its name.
	Gone bool `json:"gone,omitempty"`
	// Origin is the root of the request, if a reactor made that in answer to something else.
	Origin *RolloutStep `json:"origin,omitempty"`
	// Changes are how the template differs from the last revision's, and whatever else the request changed.
	Changes []FieldChange `json:"changes"`
	// Steps are in the order of the log, and start with the request.
	Steps []RolloutStep `json:"steps"`
	// NewPods are those that the rollout made, and OldPods those that it deleted.
	NewPods []RolloutPod `json:"newPods"`
	OldPods []RolloutPod `json:"oldPods"`
	// Until is the rollout's end or its last ready endpoint, whichever is later. While it has no end, it is now.
	Until time.Time `json:"until"`
	// Spent shares out the time from the request to Until, the largest share first.
	Spent []TimeSpent `json:"spent"`
	// Hidden counts the events that are left out because the caller may not read them.
	Hidden int `json:"hidden,omitempty"`
	// Truncated means that there were more events than an answer holds.
	Truncated bool `json:"truncated,omitempty"`
}

// RolloutStep is an event, without its object.
type RolloutStep struct {
	Event   event.Seq      `json:"event"`
	Time    time.Time      `json:"time"`
	Type    string         `json:"type"`
	Subject event.Subject  `json:"subject"`
	Actor   string         `json:"actor"`
	Cause   event.Seq      `json:"cause,omitempty"`
	Reason  string         `json:"reason,omitempty"`
	Request *event.Request `json:"request,omitempty"`
	// Aside marks what bore on the rollout but did not follow from its request, such as a scale or a crash.
	Aside bool `json:"aside,omitempty"`
	// Changes are what an aside did to the workload.
	Changes []FieldChange `json:"changes,omitempty"`
	// Routine marks a reactor's summing up of what other steps have told.
	Routine bool `json:"routine,omitempty"`
}

// RolloutPod is one row of a waterfall.
type RolloutPod struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	Node string    `json:"node,omitempty"`
	// Ready is the event of its first readiness, and Deleted that of its deletion, if the replay has them.
	Ready   event.Seq `json:"ready,omitempty"`
	Deleted event.Seq `json:"deleted,omitempty"`
	// Stages are in order and do not overlap. A pod with several containers goes through some more than once.
	Stages []RolloutSpan `json:"stages"`
}

// RolloutSpan is a stretch of time in one stage.
type RolloutSpan struct {
	Stage RolloutStage `json:"stage"`
	Start time.Time    `json:"start"`
	End   time.Time    `json:"end"`
	// Unfinished means that the pod is still there, or was when it was deleted.
	Unfinished bool `json:"unfinished,omitempty"`
}

// RolloutStage is what a pod or a rollout waits for.
type RolloutStage string

// The stages of a new pod, then those of an old one, and then those that only a whole rollout has.
const (
	StageScheduling RolloutStage = "scheduling"
	StageSetup      RolloutStage = "setup"
	StageInit       RolloutStage = "init"
	StagePull       RolloutStage = "pull"
	StageCreate     RolloutStage = "create"
	StageNetwork    RolloutStage = "network"
	StageStart      RolloutStage = "start"
	StageReadiness  RolloutStage = "readiness"
	StageRouting    RolloutStage = "routing"

	StageDraining RolloutStage = "draining"
	StageStopping RolloutStage = "stopping"

	StagePaused   RolloutStage = "paused"
	StageMinReady RolloutStage = "minReadySeconds"
	StageOther    RolloutStage = "other"
)

// TimeSpent is how much of a rollout's time went to one stage.
type TimeSpent struct {
	Stage  RolloutStage `json:"stage"`
	Micros event.Micros `json:"microseconds"`
}
