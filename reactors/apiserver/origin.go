package apiserver

import (
	"context"
	"net/http"
	"strings"
	"unicode"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"

	"wake/reactors/apiserver/store"
	"wake/schemas/event"
)

// maxHintBytes bounds each thing that a client may say about itself on the log, which keeps it for ever.
const maxHintBytes = 128

type authenticatedKey struct{}

// withAuthenticatedUser remembers who authenticated, before impersonation replaces the user.
func withAuthenticatedUser(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, _ := request.UserFrom(r.Context())
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), authenticatedKey{}, who)))
	})
}

// withOrigin attributes whatever a request writes.
func withOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(store.WithOrigin(r.Context(), originOf(r))))
	})
}

func originOf(r *http.Request) *store.Origin {
	ctx := r.Context()
	actor, _ := request.UserFrom(ctx)
	info, _ := request.RequestInfoFrom(ctx)
	record := &event.Request{
		Verb: info.Verb, Subresource: info.Subresource, Address: r.RemoteAddr,
		Hints: event.Hints{
			UserAgent:    hint(r.UserAgent()),
			Command:      hint(r.Header.Get("Kubectl-Command")),
			FieldManager: hint(r.URL.Query().Get("fieldManager")),
		},
	}
	// Compared as values, not by name: one may impersonate oneself with other groups.
	if authenticated := ctx.Value(authenticatedKey{}).(user.Info); authenticated != actor {
		record.Impersonator = authenticated.GetName()
	}
	return &store.Origin{Actor: actor.GetName(), Request: record}
}

// hint cuts a client's text short, and keeps only what prints.
func hint(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, strings.ToValidUTF8(text[:min(len(text), maxHintBytes)], ""))
}
