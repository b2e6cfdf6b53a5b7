package history

import (
	"encoding/json"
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
	w.Header().Set("Content-Type", caller.LinesType)
	out, step, result := json.NewEncoder(w), report.VerifyStep{}, &report.Verification{}
	err := s.Store.Audit(r.Context(), func(m *events.Message, last event.Seq) error {
		result.Pass(&m.Event, m.Hash, earlier)
		if step.Done, step.Of = m.ID, last; m.ID%stepLength != 0 {
			return nil
		}
		return errors.Join(out.Encode(step), http.NewResponseController(w).Flush())
	})
	if apierrors.IsTooManyRequests(err) {
		return err
	}
	result.Conclude(err, earlier)
	step.Result = result
	caller.Lines(w, r, func() error {
		if err := r.Context().Err(); err != nil {
			return err // an interruption says nothing about the log
		}
		return out.Encode(step)
	})
	return nil
}
