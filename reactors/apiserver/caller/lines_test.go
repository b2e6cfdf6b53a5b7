package caller_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/reactors/apiserver/caller"
)

func TestAFailureIsNeverTakenForAWholeAnswer(t *testing.T) {
	failure := apierrors.NewServiceUnavailable("the key is missing")
	for name, c := range map[string]struct {
		lines  int
		err    error
		code   int
		want   string
		broken bool
	}{
		"no failure":            {lines: 2, code: http.StatusOK, want: "0\n1\n"},
		"before the first line": {err: failure, code: http.StatusServiceUnavailable, want: "the key is missing"},
		"after the first line":  {lines: 1, err: failure, code: http.StatusOK, want: "0\n", broken: true},
	} {
		t.Run(name, func(t *testing.T) {
			send := func(out *caller.Stream) error {
				for i := range c.lines {
					if err := out.Encode(i); err != nil {
						return err
					}
				}
				return c.err
			}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if err := caller.Lines(w, r, send); err != nil {
					caller.Refuse(w, err)
				}
			}))
			defer server.Close()
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
			if err != nil {
				t.Fatal(err)
			}
			answer, err := server.Client().Do(request)
			if err != nil {
				t.Fatal(err)
			}
			defer answer.Body.Close()
			body, err := io.ReadAll(answer.Body)
			if answer.StatusCode != c.code || !strings.Contains(string(body), c.want) || (err != nil) != c.broken {
				t.Errorf("the answer is %s, with %q, and ends with the error %v", answer.Status, body, err)
			}
		})
	}
}
