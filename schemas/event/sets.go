package event

// Types of StatefulSets, DaemonSets and their ControllerRevisions.
const (
	StatefulSetScaled  = "StatefulSetScaled"
	StatefulSetRevised = "StatefulSetRevised"
	DaemonSetRevised   = "DaemonSetRevised"
	RevisionReused     = "RevisionReused"
)

// Types of PersistentVolumes and their claims.
const (
	VolumeAvailable = "VolumeAvailable"
	VolumeReserved  = "VolumeReserved"
	VolumeBound     = "VolumeBound"
	VolumeReleased  = "VolumeReleased"
	ClaimMatched    = "ClaimMatched"
	ClaimBound      = "ClaimBound"
	ClaimLost       = "ClaimLost"
)
