package history

import (
	"fmt"
	"net/http"

	"wake/schemas/event"
)

// kept moves the start of a selection past what has been trimmed, and warns the caller if that leaves anything out.
func (s *Service) kept(w http.ResponseWriter, after event.Seq) event.Seq {
	h := s.Projection.Horizon()
	if after < h {
		w.Header().Add("Warning", fmt.Sprintf(`299 - "the log has been trimmed up to event %d; what came until then is in the archives"`, h))
	}
	return max(after, h)
}
