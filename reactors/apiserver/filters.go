package apiserver

import (
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/filters/impersonation"
	"k8s.io/apiserver/pkg/endpoints/request"

	"wake/reactors/apiserver/authn"
	"wake/reactors/apiserver/resources"
)

// filtered wraps the router in the filters. A request meets them from the last to the first.
func (s *Server) filtered() http.Handler {
	codecs := s.api.scheme.Codecs
	api := filters.WithAuthorization(s.withPast(s.api), s.policy, codecs)
	api = filters.WithCacheControl(filters.WithWarningRecorder(api))

	h := s.withLoad(withOrigin(s.withOwnRoutes(api)))
	h = impersonation.WithImpersonation(h, s.policy, codecs)
	h = withAuthenticatedUser(h)
	h = filters.WithAuthentication(h, authn.New(s.config.ClientCAs, s.bearers), filters.Unauthorized(codecs), authenticator.Audiences{authn.Issuer}, nil)
	h = s.withLimits(h)
	h = filters.WithRequestDeadline(h, nil, nil, isLongRunning, codecs, requestTimeout)
	h = withoutPastPrefix(s.withRequestInfo(h))
	return s.withRecovery(h)
}

// isOwn reports whether a path is Wake's rather than Kubernetes'.
func isOwn(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/wake/") }

func (s *Server) withOwnRoutes(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !isOwn(r):
			api.ServeHTTP(w, r)
		case asksForPast(r):
			s.api.fail(w, r, apierrors.NewBadRequest("Wake's own commands name their moments themselves; run them outside `wake at`"))
		default:
			s.own.ServeHTTP(w, r)
		}
	})
}

// withRequestInfo reads the verb and the resource, once, for both the authorizer and the router.
func (s *Server) withRequestInfo(next http.Handler) http.Handler {
	resolver := request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, err := resolver.NewRequestInfo(r)
		if err != nil {
			s.api.fail(w, r, apierrors.NewBadRequest(err.Error()))
			return
		}
		// A WebSocket starts with a GET, but the right to read must not be enough to run a command.
		if info.Verb == resources.Get && resources.IsSession(info.Subresource) {
			info.Verb = resources.Create
		}
		// The handlers expect an audit context and a time of arrival, or fail.
		ctx := request.WithReceivedTimestamp(audit.WithAuditContext(r.Context()), time.Now())
		next.ServeHTTP(w, r.WithContext(request.WithRequestInfo(ctx, info)))
	})
}

func (s *Server) withRecovery(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			reason := recover()
			if reason == nil {
				return
			}
			if err, ok := reason.(error); ok && errors.Is(err, http.ErrAbortHandler) {
				panic(reason)
			}
			slog.ErrorContext(r.Context(), "a request panicked", "method", r.Method, "path", r.URL.Path, "reason", reason, "stack", string(debug.Stack()))
			s.api.fail(w, r, apierrors.NewInternalError(errors.New("the request met a bug in Wake; the server's output has the details")))
		}()
		next.ServeHTTP(w, r)
	})
}
