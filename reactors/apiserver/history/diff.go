package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"wake/projections/compare"
	"wake/reactors/apiserver/caller"
	"wake/schemas/coordination"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

func (s *Service) past() compare.Past {
	return compare.Past{Log: s.Projection, Catalog: s.Catalog, Unseal: s.Store.Decode}
}

// diff answers with what differs between two moments, as JSON Lines.
func (s *Service) diff(w http.ResponseWriter, r *http.Request, c *caller.Caller) error {
	ctx, p := r.Context(), caller.ParamsOf(r)
	scope, fromWhen, toWhen := p.Scope(s.Catalog), p.When("from"), p.When("to")
	if fromWhen == nil {
		p.Check("from", errors.New("it is required"))
	}
	if err := p.Done(); err != nil {
		return err
	}
	allowed, forbidden, err := s.split(ctx, c, scope)
	if err != nil {
		return err
	}
	from, err := s.baseline(*fromWhen)
	to := s.Projection.Cursor().Seq
	if err == nil && toWhen != nil {
		to, err = s.Projection.Resolve(*toWhen)
	}
	if err == nil && scope.Name != "" {
		err = s.requireKnown(scope)
	}
	if err != nil {
		return err
	}
	return caller.Lines(w, r, func(out *caller.Stream) error {
		tell := func(d *report.Difference) error {
			if scope.Resource != d.Resource && isCopy(d) {
				return nil
			}
			return out.Encode(d)
		}
		for _, part := range allowed {
			if err := s.past().Diff(ctx, part, from, to, tell); err != nil {
				return fmt.Errorf("comparing %s: %w", part.Resource, err)
			}
		}
		for _, part := range forbidden {
			if err := tell(&report.Difference{Resource: part.Resource, Namespace: part.Namespace, Change: report.ResourceForbidden}); err != nil {
				return err
			}
		}
		return nil
	})
}

// isCopy reports whether a difference only repeats that of some EndpointSlices.
func isCopy(d *report.Difference) bool {
	latest := cmp.Or(d.To, d.From)
	return latest != nil && latest.Actor == event.EndpointsCopier && (d.From == nil || d.From.Actor == latest.Actor)
}

// baseline resolves the moment that a diff starts from. Before the log's first event there was nothing, which is event 0.
func (s *Service) baseline(when event.When) (event.Seq, error) {
	if after, err := s.after(&when); err != nil || (after == 0 && s.Projection.Horizon() == 0) {
		return 0, err
	}
	return s.Projection.Resolve(when)
}

// split divides a scope by resource, into what the caller may and may not read. If they may read none, it is Forbidden.
func (s *Service) split(ctx context.Context, c *caller.Caller, scope event.Subject) (allowed, forbidden []event.Subject, err error) {
	switch err := c.RequireScope(ctx, s.Catalog, scope); {
	case err != nil:
		return nil, nil, err
	case scope.Resource == core.Namespaces.Resource() && scope.Name != "": // stands for what is in it too, as in a restore
		allowed, scope = append(allowed, scope), event.Subject{Namespace: scope.Name}
	case scope.Resource != "":
		return []event.Subject{scope}, nil, nil
	}
	for _, k := range s.Catalog.All() {
		switch part := k.Subject(scope.Namespace, ""); {
		case k == core.Events.Kind, k == coordination.Leases.Kind: // bookkeeping as a whole, unless asked for
		case !k.Namespaced && scope.Namespace != "":
		case c.MayList(ctx, part):
			allowed = append(allowed, part)
		default:
			forbidden = append(forbidden, part)
		}
	}
	if len(allowed) == 0 {
		return nil, nil, c.Require(ctx, caller.Everything)
	}
	slices.SortFunc(allowed, event.Subject.Compare)
	slices.SortFunc(forbidden, event.Subject.Compare)
	return allowed, forbidden, nil
}
