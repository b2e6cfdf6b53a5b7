package deputy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/schemas/core"
	"wake/schemas/report"
)

// restore writes objects again as they were at a moment. It tries that on a fork first, so a refusal changes nothing.
func (s *Service) restore(r *http.Request, c *caller.Caller) (*report.Restoration, error) {
	ctx, p := r.Context(), caller.ParamsOf(r)
	target, to, withConfig, dryRun := p.Object(s.Catalog), p.When("to"), p.Bool("withConfig"), p.Bool("dryRun")
	if to == nil {
		p.Check("to", errors.New("it is required"))
	}
	if err := p.Done(); err != nil {
		return nil, err
	}
	if err := c.RequireScope(ctx, s.Catalog, target); err != nil {
		return nil, err
	}
	seq, err := s.Store.Projection().Resolve(*to)
	if err != nil {
		return nil, err
	}
	at, err := s.Store.Projection().Time(seq)
	if err != nil {
		return nil, err
	}
	sel := &selection{Service: s, caller: c, then: s.Store.Projection().At(seq)}
	defer sel.then.Close()
	if target.Resource == core.Namespaces.Resource() {
		err = sel.namespace(ctx, target)
	} else {
		err = sel.object(ctx, target, withConfig)
	}
	if err != nil {
		return nil, err
	}

	ctx = store.Doing(ctx, "restore", fmt.Sprintf("restored as it was at event %d", seq))
	result := &report.Restoration{To: report.Moment{Seq: seq, Time: metav1.NewMicroTime(at)}, Caveats: sel.caveats}
	if result.Writes, err = s.rehearse(ctx, c, sel.chosen); err != nil {
		return nil, err
	}
	result.Caveats = append(result.Caveats, sel.aftermath(result.Writes)...)
	if dryRun || report.AnyRefused(result.Writes) {
		return result, nil
	}
	// Half a restore is worse than a whole one that nobody waits for.
	result.Writes, err = (&deputy{c, s.Store, s.API.Writer}).revive(context.WithoutCancel(ctx), s.Catalog, sel.chosen)
	result.Applied = true
	return result, err
}

func (s *Service) rehearse(ctx context.Context, c *caller.Caller, objects []pastObject) ([]report.Write, error) {
	d, fork, err := s.onFork(c, time.Now)
	if err != nil {
		return nil, err
	}
	defer fork.Close()
	writes, err := d.revive(ctx, s.Catalog, objects)
	for i := range writes {
		writes[i].Event = 0
	}
	return writes, err
}
