package rollout

import (
	"context"
	"errors"
	"iter"
	"strings"

	"wake/projections"
	"wake/schemas/discovery"
	"wake/schemas/event"
	"wake/schemas/report"
)

// Logged is an event with its bytes, which are valid only until the iteration goes on.
type Logged struct {
	*event.Event
	Body []byte
}

// Events yields the request and the events that it led to, as far as the caller may read them.
// An error is the last thing yielded.
func (r *Rollout) Events(ctx context.Context) iter.Seq2[Logged, error] {
	return func(yield func(Logged, error) bool) {
		for l, err := range r.consequences(ctx) {
			if (err != nil || r.mayRead(l.Subject)) && !yield(l, err) {
				return
			}
		}
	}
}

// consequences follows causes, since sharing a root is not enough: one edit of a ConfigMap may roll out many
// workloads, and a rollout that stalls may lead to the next, which undoes it.
func (r *Rollout) consequences(ctx context.Context) iter.Seq2[Logged, error] {
	return func(yield func(Logged, error) bool) {
		ours := map[event.Seq]bool{}
		for stored, err := range r.log.History(projections.Query{Root: r.request.Root, After: r.request.ID - 1, Through: r.head}) {
			ev := &event.Event{}
			if err = errors.Join(err, ctx.Err()); err == nil {
				err = event.Unmarshal(stored.Body, ev)
			}
			if err != nil {
				yield(Logged{}, err)
				return
			}
			supersedes := r.Outcome == report.RolloutSuperseded && ev.ID == r.End.Event
			if ev.ID != r.request.ID && (!ours[ev.Cause] || supersedes || ev.Actor == event.EndpointsCopier) {
				continue
			}
			if ours[ev.ID] = true; !yield(Logged{ev, stored.Body}, nil) {
				return
			}
		}
	}
}

func stepOf(ev *event.Event) report.RolloutStep {
	return report.RolloutStep{
		Event: ev.ID, Time: ev.Time.UTC(), Type: ev.Type, Subject: ev.Subject, Actor: ev.Actor, Cause: ev.Cause,
		Reason: ev.Data.Reason, Request: ev.Data.Request, Routine: routine(ev),
	}
}

// routine picks out what a reactor writes, with no type of its own, to its key's status or to an EndpointSlice.
func routine(ev *event.Event) bool {
	d := ev.Data.Decision
	return d != nil && (is(ev.Type, event.RolloutProgressed) ||
		strings.HasSuffix(ev.Type, event.Updated) && (d.Key == ev.Subject.String() || isSlice(ev.Subject)))
}

func is(fullType, eventType string) bool { return fullType == event.TypePrefix+eventType }

func isSlice(s event.Subject) bool { return s.Resource == discovery.EndpointSlices.Resource() }
