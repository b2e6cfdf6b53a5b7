package event

// Every kind has these types, after its own name, as in wake.PodCreated.
const (
	Created           = "Created"
	Updated           = "Updated"
	DeletionRequested = "DeletionRequested"
	Deleted           = "Deleted"
)

// Types of the cluster itself.
const (
	LeaderElected   = "LeaderElected"
	LogTrimmed      = "LogTrimmed"
	SecretForgotten = "SecretForgotten"
)

// SecretMetadataUpdated is an edit that leaves a Secret's data as it was, which its sealed versions do not show.
const SecretMetadataUpdated = "SecretMetadataUpdated"

// Types of workloads.
const (
	DeploymentScaled  = "DeploymentScaled"
	DeploymentRevised = "DeploymentRevised"
	DeploymentPaused  = "DeploymentPaused"
	DeploymentResumed = "DeploymentResumed"
	RolloutStarted    = "RolloutStarted"
	RolloutProgressed = "RolloutProgressed"
	RolloutCompleted  = "RolloutCompleted"
	RolloutStalled    = "RolloutStalled"
	RolloutStuck      = "RolloutStuck"
	ReplicaSetScaled  = "ReplicaSetScaled"
	Adopted           = "Adopted"
	Released          = "Released"
)

// Types of a pod's life.
const (
	PodScheduled     = "PodScheduled"
	PodUnschedulable = "PodUnschedulable"
	PodEvicted       = "PodEvicted"
	PodRejected      = "PodRejected"
	ContainerWaiting = "ContainerWaiting"
	ContainerStarted = "ContainerStarted"
	ContainerExited  = "ContainerExited"
	PodReady         = "PodReady"
	PodNotReady      = "PodNotReady"
	PodSucceeded     = "PodSucceeded"
	PodFailed        = "PodFailed"
)

// Types of Services and nodes.
const (
	EndpointReady   = "EndpointReady"
	EndpointRemoved = "EndpointRemoved"
	NodeReady       = "NodeReady"
	NodeNotReady    = "NodeNotReady"
	NodeCordoned    = "NodeCordoned"
	NodeUncordoned  = "NodeUncordoned"
)

// PolicyTypeChecked records which of a ValidatingAdmissionPolicy's expressions do not fit the kinds that it matches.
const PolicyTypeChecked = "PolicyTypeChecked"

// Types of a machine's joining.
const (
	JoinTokenSpent = "JoinTokenSpent"
	MemberJoined   = "MemberJoined"
)
