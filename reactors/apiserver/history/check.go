package history

import (
	"context"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/projections"
	"wake/reactors/apiserver/caller"
	"wake/reactors/recheck"
	"wake/schemas/event"
	"wake/schemas/report"
)

// maxChecks is how many checks may run at once. Each holds views of the whole cluster.
const maxChecks = 2

// feed passes events to a checker.
type feed func(context.Context, *recheck.Checker) error

// check makes the decisions of one rollout, or of the whole log, again. It answers with their verdicts, as JSON Lines.
func (s *Service) check(w http.ResponseWriter, r *http.Request, c *caller.Caller) error {
	choose := s.logToCheck
	if r.URL.Query().Has("resource") {
		choose = s.rolloutToCheck
	}
	events, err := choose(w, r, c)
	if err != nil {
		return err
	}
	defer s.checks.Add(-1)
	if s.checks.Add(1) > maxChecks {
		return apierrors.NewTooManyRequests("other checks are under way; try again when one has ended", 10)
	}
	return caller.Lines(w, r, func(out *caller.Stream) error {
		checker := &recheck.Checker{Views: s.Projection, Reactors: s.Reactors, Tell: func(v report.Verdict) error { return out.Encode(v) }}
		if err := events(r.Context(), checker); err != nil {
			return err
		}
		return checker.Flush(r.Context())
	})
}

func (s *Service) rolloutToCheck(_ http.ResponseWriter, r *http.Request, c *caller.Caller) (feed, error) {
	chosen, err := s.rollout(r, c)
	return func(ctx context.Context, checker *recheck.Checker) error {
		for logged, err := range chosen.Events(ctx) {
			if err == nil {
				err = checker.Add(ctx, logged.Event)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, err
}

func (s *Service) logToCheck(w http.ResponseWriter, r *http.Request, c *caller.Caller) (feed, error) {
	p := caller.ParamsOf(r)
	since := p.When("since")
	if err := p.Done(); err != nil {
		return nil, err
	}
	if err := c.Require(r.Context(), caller.Everything); err != nil {
		return nil, err
	}
	after, err := s.after(since)
	after = s.kept(w, after)
	return func(ctx context.Context, checker *recheck.Checker) error {
		for head := s.Projection.Cursor().Seq; after < head; after += pageLength {
			for stored, err := range s.Projection.History(projections.Query{After: after, Through: min(head, after+pageLength)}) {
				var ev event.Event
				if err = errors.Join(err, ctx.Err()); err == nil {
					err = event.Unmarshal(stored.Body, &ev)
				}
				if err == nil {
					err = checker.Add(ctx, &ev)
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	}, err
}
