package apiserver

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/endpoints/request"

	"wake/reactors/apiserver/resources"
	"wake/schemas/event"
	"wake/schemas/report"
)

type whenKey struct{}

// withoutPastPrefix takes /at/WHEN off a path, so that the rest is authorized and routed like any request.
func withoutPastPrefix(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest, ok := strings.CutPrefix(r.URL.Path, report.PastPrefix); ok {
			when, path, _ := strings.Cut(rest, "/")
			r = r.Clone(context.WithValue(r.Context(), whenKey{}, when))
			r.URL.Path, r.URL.RawPath = "/"+path, ""
		}
		next.ServeHTTP(w, r)
	})
}

func asksForPast(r *http.Request) bool { return r.Context().Value(whenKey{}) != nil }

// withPast serves a request under /at/WHEN from the cluster as it was. It comes after authorization, which is today's.
func (s *Server) withPast(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if text, ok := r.Context().Value(whenKey{}).(string); ok {
			ctx, err := s.revisit(r, text)
			if err != nil {
				warnDiscovery(w, r, err)
				s.api.fail(w, r, err)
				return
			}
			r = r.WithContext(ctx)
		}
		next.ServeHTTP(w, r)
	})
}

// warnDiscovery repeats an error as a warning, since kubectl's discovery shows only the code of a failure.
func warnDiscovery(w http.ResponseWriter, r *http.Request, failure error) {
	info, _ := request.RequestInfoFrom(r.Context())
	if header, err := utilnet.NewWarningHeader(299, "", failure.Error()); err == nil && !info.IsResourceRequest {
		w.Header().Add("Warning", header)
	}
}

func (s *Server) revisit(r *http.Request, text string) (context.Context, error) {
	when, err := event.ParseWhen(text, time.Now())
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	info, _ := request.RequestInfoFrom(r.Context())
	switch {
	case info.APIGroup == authenticationv1.GroupName, info.APIGroup == authorizationv1.GroupName:
		// Reviews are POSTs that store nothing, and k9s sends them before it lists anything.
	case info.Verb != resources.Get && info.Verb != resources.List && info.Verb != resources.Watch && r.Method != http.MethodHead:
		return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusMethodNotAllowed, Reason: metav1.StatusReasonMethodNotAllowed,
			Message: fmt.Sprintf("the past is read-only: this is the cluster at %s; `wake restore` brings an object back from there", when),
		}}
	}
	return s.config.Store.Revisit(r.Context(), when)
}
