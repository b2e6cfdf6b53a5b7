package history

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"

	"wake/projections"
	"wake/reactors/apiserver/caller"
	"wake/schemas/event"
)

// pageLength is how many sequences are read under one iterator and one set of permissions.
const pageLength = 4096

// events answers with the log itself, as JSON Lines.
func (s *Service) events(w http.ResponseWriter, r *http.Request, c *caller.Caller) (err error) {
	ctx, p := r.Context(), caller.ParamsOf(r)
	rd := &reading{Service: s, caller: c, follow: p.Bool("follow")}
	rd.Filter = Filter{Scope: p.Scope(s.Catalog), Types: p.Strings("type"), Actors: p.Strings("actor"), Root: p.Seq("root")}
	since, tail := p.When("since"), p.Int("tail", -1)
	if err := p.Done(); err != nil {
		return err
	}
	if err := c.RequireScope(ctx, s.Catalog, rd.Scope); err != nil {
		return err
	}
	if rd.after, err = s.after(since); err != nil {
		return err
	}
	if rd.head = s.Projection.Cursor().Seq; tail >= 0 {
		if err := rd.skipToTail(ctx, tail); err != nil {
			return err
		}
	}
	rd.after = s.kept(w, rd.after)
	return caller.Lines(w, r, func(out *caller.Stream) error { return rd.send(ctx, out) })
}

// after gives the event that a selection since some moment follows. Unlike a moment to look at, it may be off the log.
func (s *Service) after(since *event.When) (event.Seq, error) {
	switch {
	case since == nil:
		return 0, nil
	case since.Time.IsZero():
		return min(since.Seq, math.MaxInt64), nil
	}
	return s.Projection.Before(since.Time)
}

// reading is one request for events under way.
type reading struct {
	*Service
	Filter
	caller *caller.Caller
	follow bool
	// The events in (after, head] are still to be sent.
	after, head event.Seq
}

func (rd *reading) shows(ctx context.Context, s *projections.Stored) bool {
	return rd.Matches(s) && (rd.Scope.Name != "" || rd.caller.MayList(ctx, s.Subject))
}

// skipToTail moves the start forward until no more than that many events are left.
func (rd *reading) skipToTail(ctx context.Context, left int) error {
	q := rd.Query(rd.after, rd.head)
	q.NewestFirst = true
	for stored, err := range rd.Projection.History(q) {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if !rd.shows(ctx, stored) {
			continue
		}
		if left--; left < 0 {
			rd.after = stored.Seq
			break
		}
	}
	return nil
}

func (rd *reading) send(ctx context.Context, out *caller.Stream) error {
	for {
		for rd.after < rd.head {
			if err := rd.sendPage(ctx, out); err != nil {
				return err
			}
		}
		if !rd.follow {
			return nil
		}
		if err := errors.Join(out.Flush(), rd.Projection.Await(ctx, rd.after+1)); err != nil {
			return err
		}
		rd.head = rd.Projection.Cursor().Seq
	}
}

func (rd *reading) sendPage(ctx context.Context, out *caller.Stream) error {
	rd.caller.Forget() // so that a follower whose rights are taken away sees no more
	if err := rd.caller.RequireScope(ctx, rd.Catalog, rd.Scope); err != nil {
		return err
	}
	through := min(rd.head, rd.after+pageLength)
	for stored, err := range rd.Projection.History(rd.Query(rd.after, through)) {
		if err != nil {
			return err
		}
		if !rd.shows(ctx, stored) {
			continue
		}
		if err := out.Line(stored.Body); err != nil {
			return err
		}
	}
	err := cmp.Or(ctx.Err(), rd.Projection.Keeps(rd.after))
	rd.after = through
	return err
}
