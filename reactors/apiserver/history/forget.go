package history

import (
	"errors"
	"net/http"

	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// forgetVerb is a right of its own, which no standard role but cluster-admin has: it destroys evidence, for good.
const forgetVerb = "forget"

// forget destroys the keys of a Secret's past versions.
func (s *Service) forget(r *http.Request, c *caller.Caller) (*report.Forgetting, error) {
	p := caller.ParamsOf(r)
	secret, dryRun := p.Object(s.Catalog), p.Bool("dryRun")
	if secret.Resource != core.Secrets.Resource() {
		p.Check("resource", errors.New("only Secrets can be forgotten, since only their values are sealed"))
	}
	if err := p.Done(); err != nil {
		return nil, err
	}
	if err := c.Require(r.Context(), caller.Right{Verb: forgetVerb, Subject: secret}); err != nil {
		return nil, err
	}
	f, err := s.Store.Forget(store.Doing(r.Context(), forgetVerb, ""), secret, dryRun)
	return &report.Forgetting{Subject: secret, Versions: append([]event.Seq{}, f.Versions...), Spared: f.Spared, Event: f.Event}, err
}
