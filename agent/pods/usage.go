package pods

import "wake/agent/usage"

// Containers lists those that run, in all of the node's pods.
func (s *Supervisor) Containers() (all []usage.Container) {
	for uid, w := range s.staff() {
		w.mu.Lock()
		if w.state != nil {
			for name := range w.state.Containers {
				if c := w.running(name); c != nil {
					all = append(all, usage.Container{Pod: uid, Name: name, Cgroup: c.Cgroup()})
				}
			}
		}
		w.mu.Unlock()
	}
	return all
}
