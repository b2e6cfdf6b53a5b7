package history

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"wake/projections/timeline"
	"wake/reactors/apiserver/caller"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// What a timeline has unless the caller asks for more or less, and the most that they may ask for.
const (
	defaultStretch             = time.Hour
	defaultColumns, maxColumns = 200, 1000
	defaultLanes, maxLanes     = 50, 400
	maxOpen                    = 20
)

// timeline answers with a stretch of the log, summed up to be drawn.
func (s *Service) timeline(r *http.Request, c *caller.Caller) (*report.Timeline, error) {
	ctx, p := r.Context(), caller.ParamsOf(r)
	q := timeline.Question{
		Scope: p.Scope(s.Catalog), Actor: p.String("actor"), Text: p.String("text"), Open: openLanes(p), MayRead: readable(ctx, c),
		Columns: count(p, "columns", defaultColumns, maxColumns), Lanes: count(p, "lanes", defaultLanes, maxLanes),
		From: s.instant(p, "from"), To: s.instant(p, "to"), Now: time.Now(),
	}
	end := cmp.Or(q.To, q.Now)
	if q.From = cmp.Or(q.From, end.Add(-defaultStretch)); !q.From.Before(end) {
		p.Check("from", errors.New("it must be before the end"))
	}
	if err := p.Done(); err != nil {
		return nil, err
	}
	scope := q.Scope
	if scope.Namespace == "" && scope.Name == "" {
		scope.Resource = "" // a kind only filters what the caller may see in their own namespaces
	}
	if err := c.RequireScope(ctx, s.Catalog, scope); err != nil {
		return nil, err
	}
	answer, err := timeline.Answer(ctx, s.Projection, s.Catalog, q)
	if err != nil {
		return nil, err
	}
	answer.Partial = !c.MayList(ctx, core.Pods.Subject(q.Scope.Namespace, ""))
	return answer, nil
}

// instant reads a moment as a time, which may be off the log, or gives zero.
func (s *Service) instant(p *caller.Params, name string) time.Time {
	when := p.When(name)
	if when == nil {
		return time.Time{}
	} else if when.Time.IsZero() {
		at, err := s.Projection.Time(when.Seq)
		p.Check(name, err)
		return at
	}
	return when.Time
}

func count(p *caller.Params, name string, absent, most int) int {
	n := p.Int(name, absent)
	if n < 1 || n > most {
		p.Check(name, fmt.Errorf("it must be between 1 and %d", most))
	}
	return n
}

func openLanes(p *caller.Params) (open []event.Subject) {
	for _, text := range p.Strings("open") {
		subject, err := event.ParseSubject(text)
		p.Check("open", err)
		open = append(open, subject)
	}
	if len(open) > maxOpen {
		p.Check("open", fmt.Errorf("at most %d lanes may be open", maxOpen))
	}
	return open
}
