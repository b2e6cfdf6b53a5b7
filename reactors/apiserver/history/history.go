// Package history serves the log itself over the API, as JSON Lines, under today's RBAC.
package history

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"wake/projections"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Route is where Handler is mounted.
const Route = "/wake/v1/events"

// pageLength is how many sequences are read under one iterator and one set of permissions.
const pageLength = 4096

// Handler answers GET Route. docs/events.md lists its parameters.
type Handler struct {
	Projection *projections.Projection
	Catalog    *kind.Catalog
	Authorizer authorizer.Authorizer
}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reading, err := h.begin(r)
	if err != nil {
		status := responsewriters.ErrorToAPIStatus(err)
		responsewriters.WriteRawJSON(int(status.Code), status, w)
		return
	}
	w.Header().Set("Content-Type", "application/jsonl")
	if err := reading.send(r.Context(), w); err != nil {
		if r.Context().Err() == nil {
			slog.Warn("cannot send history", "user", reading.access.user.GetName(), "error", err)
		}
		panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
	}
}

// reading is one request under way.
type reading struct {
	*projections.Projection
	filter *filter
	access *access
	// The events in (after, head] are still to be sent.
	after, head event.Seq
}

// begin checks a request, and finds the sequence after which its answer starts.
func (h Handler) begin(r *http.Request) (*reading, error) {
	if r.Method != http.MethodGet {
		return nil, apierrors.NewMethodNotSupported(groupResource("events.wake"), r.Method)
	}
	f, err := parseFilter(r.URL.Query(), h.Catalog, time.Now())
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	user, ok := request.UserFrom(r.Context())
	if !ok {
		return nil, apierrors.NewUnauthorized("the request has no user")
	}
	rd := &reading{Projection: h.Projection, filter: f, access: &access{authorizer: h.Authorizer, catalog: h.Catalog, user: user, scope: f.scope}, after: f.since.Seq}
	if err := rd.access.admit(r.Context()); err != nil {
		return nil, err
	}
	if !f.since.Time.IsZero() {
		if rd.after, err = rd.Before(f.since.Time); err != nil {
			return nil, err
		}
	}
	rd.head = rd.Cursor().Seq
	if f.tail >= 0 {
		err = rd.skipToTail(r.Context())
	}
	return rd, err
}

func (rd *reading) query(through event.Seq) projections.Query {
	return projections.Query{After: rd.after, Through: through, Subject: rd.filter.object(), Root: rd.filter.root}
}

func (rd *reading) shows(ctx context.Context, s *projections.Stored) bool {
	return rd.filter.matches(s) && rd.access.allows(ctx, s.Subject)
}

// skipToTail moves the start forward until no more events than the filter's tail are left.
func (rd *reading) skipToTail(ctx context.Context) error {
	q, left := rd.query(rd.head), rd.filter.tail
	q.NewestFirst = true
	for stored, err := range rd.History(q) {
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

func (rd *reading) send(ctx context.Context, w http.ResponseWriter) error {
	for {
		for rd.after < rd.head {
			if err := rd.sendPage(ctx, w); err != nil {
				return err
			}
		}
		if !rd.filter.follow {
			return nil
		}
		if err := errors.Join(http.NewResponseController(w).Flush(), rd.Await(ctx, rd.after+1)); err != nil {
			return err
		}
		rd.head = rd.Cursor().Seq
	}
}

func (rd *reading) sendPage(ctx context.Context, w io.Writer) error {
	if err := rd.access.admit(ctx); err != nil {
		return err
	}
	through := min(rd.head, rd.after+pageLength)
	for stored, err := range rd.History(rd.query(through)) {
		if err != nil {
			return err
		}
		if !rd.shows(ctx, stored) {
			continue
		}
		for _, part := range [][]byte{stored.Body, []byte("\n")} {
			if _, err := w.Write(part); err != nil {
				return err
			}
		}
	}
	rd.after = through
	return ctx.Err()
}
