package apiserver

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"

	"wake/reactors/apiserver/resources"
)

const (
	maxBodyBytes = 3 << 20
	// maxDiscardedBytes is the largest body that is read to its end after its request was refused.
	maxDiscardedBytes = 64 << 10
	// requestTimeout bounds all but watches and streams.
	requestTimeout = time.Minute
)

func init() {
	// Without this, a few copy operations that double an object would exhaust the memory. It can only be set globally.
	jsonpatch.AccumulatedCopySizeLimit = maxBodyBytes
}

func isLongRunning(r *http.Request, info *request.RequestInfo) bool {
	return isOwn(r) || info.Verb == resources.Watch || info.Subresource == resources.Log || resources.IsSession(info.Subresource)
}

// withLimits refuses a body by its announced length; the handlers cut off one that announces none.
func (s *Server) withLimits(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > maxBodyBytes && !isOwn(r) {
			s.api.fail(w, r, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", maxBodyBytes)))
			return
		}
		deadline, timed := r.Context().Deadline()
		if timed {
			limitConnection(w, r, deadline)
		}
		next.ServeHTTP(w, r)
		// HTTP/2 resets a stream whose body is still on its way, and curl then reports that instead of the refusal.
		if timed && r.ContentLength > 0 && r.ContentLength <= maxDiscardedBytes {
			_, _ = io.Copy(io.Discard, r.Body) // fails if the handler has read and closed it
		}
	})
}

// screen refuses a body that would take too long to decode, and leaves any other to be read again.
func (a *api) screen(r *http.Request, gvk schema.GroupVersionKind, name string) error {
	// An announced length is believed as far as one seat pays for.
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), bytesPerSeat)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(r.Body, maxBodyBytes+1)); err != nil {
		return apierrors.NewBadRequest("reading the request: " + err.Error())
	}
	r.Body = io.NopCloser(body)
	return a.screenBody(gvk, name, r.Header.Get("Content-Type"), body.Bytes())
}

// Screen refuses an object in JSON that would take too long to decode. A route of Wake's own that takes objects calls it first.
func (s *Server) Screen(gvk schema.GroupVersionKind, name string, object []byte) error {
	return s.api.screenBody(gvk, name, runtime.ContentTypeJSON, object)
}

func (a *api) screenBody(gvk schema.GroupVersionKind, name, contentType string, body []byte) error {
	if err := screenAliases(contentType, body); err != nil {
		return err
	}
	if fault := a.quantities.Check(gvk, contentType, body); fault != nil {
		return apierrors.NewInvalid(gvk.GroupKind(), name, field.ErrorList{fault})
	}
	return nil
}

// limitConnection puts a request's deadline on its connection, since a context cannot interrupt a read or a write.
// It bounds the direction that has the bulk: a write's body, or a read's answer.
func limitConnection(w http.ResponseWriter, r *http.Request, deadline time.Time) {
	const toSayTimeout = time.Second
	conn := http.NewResponseController(w)
	limit := conn.SetWriteDeadline
	if r.ContentLength != 0 {
		limit = conn.SetReadDeadline
	}
	if err := limit(deadline.Add(toSayTimeout)); err != nil && !errors.Is(err, http.ErrNotSupported) {
		slog.DebugContext(r.Context(), "cannot limit a request's connection", "error", err)
	}
}
