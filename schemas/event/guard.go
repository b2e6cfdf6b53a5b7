package event

// Guard is a condition on a commit: the subject's latest put is Version. With Version 0, it does not exist.
type Guard struct {
	Subject Subject `json:"subject"`
	Version Seq     `json:"version"`
}
