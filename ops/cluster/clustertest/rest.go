package clustertest

import (
	"sync"

	"wake/schemas/event"
)

// lastRest is the latest event after which the reactors had nothing to do. They may tell of such events out of order.
type lastRest struct {
	mu    sync.Mutex
	after event.Seq
}

func (r *lastRest) note(after event.Seq) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.after = max(r.after, after)
}

func (r *lastRest) covers(seq event.Seq) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.after >= seq
}

// AtRest reports whether the reactors have done all that the log calls for, but for what waits for a later time.
func (s *Server) AtRest() bool { return s.rest.covers(Must(event.ParseSeq(s.Head()))) }

// Settle waits for that, and gives the head. A test settles before it asserts on what it has not itself waited for.
func (s *Server) Settle() string {
	s.t.Helper()
	s.Until("the reactors at rest", s.AtRest)
	return s.Head()
}
