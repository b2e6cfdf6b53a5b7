package lifecycle

// UnmountFailed tells why a driver's volume keeps a pod on its node.
func (s *State) UnmountFailed(err error) { s.note(warning("FailedUnmount", "%v", err)) }
