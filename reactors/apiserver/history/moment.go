package history

import (
	"errors"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/apiserver/caller"
	"wake/schemas/event"
	"wake/schemas/report"
)

// moment finds the last event at a point on the log.
func (s *Service) moment(r *http.Request, c *caller.Caller) (*report.Moment, error) {
	p := caller.ParamsOf(r)
	when := p.When("at")
	if when == nil {
		p.Check("at", errors.New("it is required"))
	}
	if err := p.Done(); err != nil {
		return nil, err
	}
	if err := c.RequireScope(r.Context(), s.Catalog, event.Subject{}); err != nil {
		return nil, err
	}
	seq, err := s.Projection.Resolve(*when)
	if err != nil {
		return nil, err
	}
	at, err := s.Projection.Time(seq)
	return &report.Moment{Seq: seq, Time: metav1.NewMicroTime(at)}, err
}
