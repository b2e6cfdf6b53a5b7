package event

// Types of a HorizontalPodAutoscaler's status.
const (
	Autoscaled         = "Autoscaled"
	AutoscalerReported = "AutoscalerReported"
)
