package event

// Types of provisioning, reclaiming and attaching volumes.
const (
	ClaimClassAssigned    = "ClaimClassAssigned"
	ClaimNodeSelected     = "ClaimNodeSelected"
	ClaimNodeDropped      = "ClaimNodeDropped"
	ProvisioningRequested = "ProvisioningRequested"
	PodAwaitsVolumes      = "PodAwaitsVolumes"
	VolumeProvisioned     = "VolumeProvisioned"
	AttachRequested       = "AttachRequested"
	VolumeAttached        = "VolumeAttached"
	DetachRequested       = "DetachRequested"
	VolumesInUseChanged   = "VolumesInUseChanged"
	DriversChanged        = "DriversChanged"
)
