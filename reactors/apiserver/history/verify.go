package history

import (
	"context"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/events"
	"wake/reactors/apiserver/caller"
	"wake/schemas/event"
	"wake/schemas/report"
)

// stepLength is how many events a verification checks between two reports of its progress.
const stepLength = 2000

// verify checks the stored log and the projection. Damage is a result, not an error.
func (s *Service) verify(w http.ResponseWriter, r *http.Request, c *caller.Caller) error {
	p := caller.ParamsOf(r)
	earlier := p.Hash("extends")
	if err := p.Done(); err != nil {
		return err
	}
	if err := c.Require(r.Context(), caller.Everything); err != nil {
		return err
	}
	return caller.Lines(w, r, func(out *caller.Stream) error { return s.audit(r.Context(), out, earlier) })
}

// audit sends its progress, and then its result.
func (s *Service) audit(ctx context.Context, out *caller.Stream, earlier *event.Hash) error {
	step, result := report.VerifyStep{}, &report.Verification{}
	err := s.Store.Audit(ctx, func(m *events.Message, last event.Seq) error {
		result.Pass(&m.Event, m.Hash, earlier)
		if step.Done, step.Of = m.ID, last; m.ID%stepLength != 0 {
			return nil
		}
		return errors.Join(out.Encode(step), out.Flush())
	})
	switch {
	case errors.Is(err, events.ErrTrimmed): // a trim has overtaken it
		return s.audit(ctx, out, earlier)
	case apierrors.IsTooManyRequests(err):
		return err
	case ctx.Err() != nil:
		return ctx.Err() // an interruption says nothing about the log
	}
	result.Conclude(err, earlier)
	step.Result = result
	return out.Encode(step)
}
