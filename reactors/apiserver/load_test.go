package apiserver

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"

	"wake/reactors/apiserver/scheme"
	"wake/reactors/loop"
	"wake/schemas"
)

// The figures are those of docs/limits.md. No request ends until the test does, so each is let in or shed.
func TestHowManyRequestsOfASortOneUserMayHaveUnderWay(t *testing.T) {
	types, err := scheme.New(schemas.Builtin)
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{api: &api{scheme: types}}
	for _, c := range []struct {
		line            string
		length          int64
		seated, waiting int
	}{
		{"POST /api/v1/namespaces", 1000, 192, 512},
		{"POST /api/v1/namespaces", 3 << 20, 3, 512},
		{"POST /api/v1/namespaces", -1, 3, 512},
		{"POST /api/v1/namespaces?webhook", 1000, 768, 0},
		{"GET /api/v1/nodes/n1", 0, 96, 512},
		{"GET /api/v1/pods?limit=500", 0, 48, 512},
		{"GET /api/v1/pods?fieldSelector=metadata.name=web", 0, 48, 512},
		{"GET /api/v1/pods", 0, 12, 512},
		{"GET /api/v1/pods?limit=0", 0, 12, 512},
		{"DELETE /api/v1/namespaces/shop/pods", 0, 12, 512},
		{"GET /wake/v1/why", 0, 12, 128},
		{"GET /api/v1/pods?watch=true", 0, 12288, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			answers, seated := make(chan *httptest.ResponseRecorder, c.seated+c.waiting+1), make(chan struct{}, c.seated+1)
			hold := func(context.Context) error {
				seated <- struct{}{}
				<-t.Context().Done()
				return t.Context().Err()
			}
			handler := s.withRequestInfo(s.withLoad(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !r.URL.Query().Has("webhook") {
					_ = hold(r.Context())
				} else if err := loop.Wait(r.Context(), hold); err != nil && t.Context().Err() == nil {
					s.api.fail(w, r, err)
				}
			})))
			method, target, _ := strings.Cut(c.line, " ")
			for range cap(answers) {
				r := httptest.NewRequestWithContext(request.WithUser(t.Context(), &user.DefaultInfo{Name: "ada"}), method, target, nil)
				r.ContentLength = c.length
				go func() {
					w := httptest.NewRecorder()
					handler.ServeHTTP(w, r)
					answers <- w
				}()
			}
			want := func(when string, shed int) {
				if synctest.Wait(); len(seated) != c.seated || len(answers) != shed {
					t.Fatalf("%s, of %d bytes: %s, %d are seated and %d shed", c.line, c.length, when, len(seated), len(answers))
				}
			}
			want("at once", 1)
			time.Sleep(linePatience)
			want("in the end", 1+c.waiting)
			if w := <-answers; w.Code != http.StatusTooManyRequests || w.Header().Get("Retry-After") != "1" {
				t.Errorf("%s: got %d %v", c.line, w.Code, w.Header())
			}
		})
	}
}
