package membership

import (
	"net/http"

	"wake/projections"
	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/schemas/member"
	"wake/schemas/report"
)

func (s *Service) status(r *http.Request, c *caller.Caller) (*report.Status, error) {
	if err := c.Require(r.Context(), caller.Right{Verb: "list", Subject: member.Members.Subject("", "")}); err != nil {
		return nil, err
	}
	if err := caller.ParamsOf(r).Done(); err != nil {
		return nil, err
	}
	disk, err := store.Disk(s.config.Dir)
	if err != nil {
		return nil, err
	}
	// The only server has no lag, since its commits wait for its projection.
	projection := s.config.Store.Projection()
	status := &report.Status{Leader: s.config.Server, Head: projection.Cursor().Seq, Members: []report.Member{
		{Name: s.config.Server, Role: member.Server, Connected: true, Lag: new(uint64), Disk: disk},
	}}
	if whole, err := s.config.Store.HoldsLog(r.Context(), status.Head); err != nil {
		return nil, err
	} else if whole {
		status.Replicas++
	}

	now := projection.At(status.Head)
	defer now.Close()
	for record, err := range now.Records(projections.Span{Prefix: member.Members.Resource() + "/"}) {
		if err != nil {
			return nil, err
		}
		joined, err := member.Members.Decode(record.Object)
		if err != nil {
			return nil, err
		}
		m := report.Member{Name: joined.GetName(), Role: joined.(*member.Member).Spec.Role}
		m.Connected, m.Lag = s.config.Standing(m.Name)
		status.Members = append(status.Members, m)
	}
	return status, nil
}
