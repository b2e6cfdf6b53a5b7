package history

import (
	"net/http"

	"wake/projections/clustermap"
	"wake/reactors/apiserver/caller"
	"wake/schemas/event"
	"wake/schemas/report"
)

// clusterMap answers with the nodes, pods and Services of a moment, or of the present.
func (s *Service) clusterMap(r *http.Request, c *caller.Caller) (_ *report.Map, err error) {
	ctx, p := r.Context(), caller.ParamsOf(r)
	q := clustermap.Question{
		Seq: s.Projection.Cursor().Seq, Namespace: p.String("namespace"),
		MayList: func(s event.Subject) bool { return c.MayList(ctx, s) },
	}
	when := p.When("at")
	if err := p.Done(); err != nil {
		return nil, err
	}
	if err := c.RequireScope(ctx, s.Catalog, event.Subject{Namespace: q.Namespace}); err != nil {
		return nil, err
	}
	if when != nil {
		if q.Seq, err = s.Projection.Resolve(*when); err != nil {
			return nil, err
		}
	}
	return clustermap.Answer(ctx, s.Projection, q)
}
