package history

import (
	"net/http"

	"wake/reactors/apiserver/caller"
	"wake/schemas/report"
)

// blame answers with who last changed each field of an object.
func (s *Service) blame(r *http.Request, c *caller.Caller) (*report.Blame, error) {
	p := caller.ParamsOf(r)
	subject := p.Object(s.Catalog)
	if err := s.requireObject(r.Context(), c, p, subject); err != nil {
		return nil, err
	}
	return s.past().Blame(r.Context(), subject, readable(r.Context(), c))
}
