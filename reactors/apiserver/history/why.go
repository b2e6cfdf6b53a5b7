package history

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"wake/projections/view"
	"wake/projections/why"
	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/streams"
	"wake/schemas/core"
	"wake/schemas/report"
)

const (
	// tailLines is how much of a container's log a finding quotes.
	tailLines = 10
	// tailPatience is how long an answer waits for nodes. It is worth more without the lines than late.
	tailPatience = 2 * time.Second
)

// why answers with what led to an object's fate, and what is wrong with it.
func (s *Service) why(r *http.Request, c *caller.Caller) (*report.Why, error) {
	ctx, p := r.Context(), caller.ParamsOf(r)
	q := why.Question{Subject: p.Object(s.Catalog), Restarts: p.Int("restarts", why.DefaultRestarts), Now: time.Now()}
	if q.Restarts < 0 || q.Restarts > why.MaxRestarts {
		p.Check("restarts", fmt.Errorf("it must be between 0 and %d", why.MaxRestarts))
	}
	if err := p.Done(); err != nil {
		return nil, err
	}
	if err := c.RequireScope(ctx, s.Catalog, q.Subject); err != nil {
		return nil, err
	}
	q.Kind, q.MayRead = s.Catalog.ByResource(q.Subject.Resource), readable(ctx, c)
	answer, err := why.Answer(s.Projection, q)
	if err == nil {
		s.quoteLogs(ctx, c, answer.Findings)
	}
	return answer, err
}

// quoteLogs fills in the findings' tails, all at once.
func (s *Service) quoteLogs(ctx context.Context, c *caller.Caller, findings []report.Finding) {
	ctx, cancel := context.WithTimeout(ctx, tailPatience)
	defer cancel()
	var fetching sync.WaitGroup
	for _, f := range findings {
		if f.Log == nil {
			continue
		}
		switch pod, exists := view.Get(s.Projection.View(), core.Pods, f.Subject.Namespace, f.Subject.Name); {
		case !c.May(ctx, caller.Right{Verb: "get", Subject: f.Subject, Subresource: "log"}):
			f.Log.Unavailable = "you may not get pods/log"
		case !exists:
			f.Log.Unavailable = "the pod has just been deleted"
		default:
			fetching.Go(func() {
				lines, err := streams.Agents{Dial: s.DialNode}.Tail(ctx, pod.Object, f.Container, f.Log.Previous, tailLines)
				if f.Log.Lines = lines; err != nil && ctx.Err() != nil {
					f.Log.Unavailable = fmt.Sprintf("node %s did not answer within %s", pod.Object.Spec.NodeName, tailPatience)
				} else if err != nil {
					f.Log.Unavailable = err.Error()
				}
			})
		}
	}
	fetching.Wait()
}
