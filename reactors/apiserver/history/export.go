package history

import (
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/events"
	"wake/reactors/apiserver/caller"
)

// export answers with a range of the stored log, in the form that can be checked offline.
func (s *Service) export(w http.ResponseWriter, r *http.Request, c *caller.Caller) error {
	p := caller.ParamsOf(r)
	since, until := p.When("since"), p.When("until")
	if err := p.Done(); err != nil {
		return err
	}
	if err := c.Require(r.Context(), caller.Everything); err != nil {
		return err
	}
	after, err := s.after(since)
	if err != nil {
		return err
	}
	whole := events.Range{First: s.kept(w, after) + 1, Last: s.Projection.Cursor().Seq}
	if until != nil {
		if whole.Last, err = s.Projection.Resolve(*until); err != nil {
			return err
		}
	}
	if whole.First > whole.Last {
		return apierrors.NewBadRequest(fmt.Sprintf("there is no event after %d and up to %d", whole.First-1, whole.Last))
	}
	return caller.Lines(w, r, func(out *caller.Stream) error {
		return s.Store.Scan(r.Context(), whole, func(run []*events.Message) error {
			c.Forget()
			err := c.Require(r.Context(), caller.Everything)
			for i := 0; i < len(run) && err == nil; i++ {
				var line []byte
				if line, err = events.ExportLine(run[i], whole); err == nil {
					_, err = out.Write(line)
				}
			}
			return err
		})
	})
}
