package cluster_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"wake/schemas/report"
)

// endless is a JSON document that never ends, and counts what has been taken of it.
type endless struct{ taken atomic.Int64 }

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	e.taken.Add(int64(len(p)))
	return len(p), nil
}

// attempt gives the status and the start of the answer.
func (s *server) attempt(line, contentType string, body io.Reader) string {
	config := get(s.Flags("", "").ToRESTConfig())
	method, path, _ := strings.Cut(line, " ")
	request := get(http.NewRequestWithContext(s.t.Context(), method, config.Host+path, body))
	request.Header.Set("Content-Type", contentType)
	response, err := get(rest.HTTPClientFor(config)).Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return fmt.Sprint(response.StatusCode, " ", string(get(io.ReadAll(io.LimitReader(response.Body, 1000)))))
}

func TestABodyWithNoEndIsRefusedSoonAfterItsLimit(t *testing.T) {
	const inTransit = 1 << 20
	s := up(t)
	for line, limit := range map[string]int64{
		"POST /api/v1/namespaces/default/configmaps":       3 << 20,
		"PUT /api/v1/namespaces/default":                   3 << 20,
		"DELETE /api/v1/namespaces/default/configmaps/any": 3 << 20,
		"POST " + report.PlanRoute:                         16 << 20,
		"POST " + report.SubscriptionsRoute:                32 << 10,
		"POST " + report.CredentialsRoute:                  16 << 10,
		"POST " + report.TokensRoute:                       8 << 10,
		"POST " + report.JoinRoute:                         8 << 10,
	} {
		body := &endless{}
		got := s.attempt(line, "application/json", body)
		if taken := body.taken.Load(); !strings.HasPrefix(got, "413 ") && !strings.Contains(got, fmt.Sprint("at most ", limit, " bytes")) || taken > limit+inTransit {
			t.Errorf("%s: after %d bytes, got %s", line, taken, got)
		}
	}
}

// Each of the larger ones would take the server minutes, or all its memory, if it were decoded to its end.
func TestWhatNestsOrSwellsPastItsLimitIsRefused(t *testing.T) {
	const revisions = "/apis/apps/v1/namespaces/default/controllerrevisions"
	nested := func(depth int) string {
		return `{"metadata":{"name":"deep"},"revision":1,"data":` + strings.Repeat(`{"a":`, depth-1) + "1" + strings.Repeat("}", depth)
	}
	aliases := "metadata: {name: swollen}\nrevision: 1\ndata:\n  a0: &a0 [x, x]\n"
	for i := range 60 {
		aliases += fmt.Sprintf("  a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	repeated := func(times int) string {
		return "metadata: {name: repeated}\nrevision: 1\ndata: {a: &a " + strings.Repeat("x", 100_000) + ", b: [" + strings.Repeat("*a, ", times) + "]}"
	}
	s := up(t)
	for name, c := range map[string]struct{ line, contentType, body, want string }{
		"JSON at the limit":       {"POST " + revisions, "application/json", nested(1000), "201 "},
		"JSON past it":            {"POST " + revisions, "application/json", strings.Replace(nested(1001), "deep", "deeper", 1), "more than 1000 levels"},
		"JSON far past it":        {"POST " + revisions, "application/json", nested(400_000), "400 "},
		"YAML far past it":        {"POST " + revisions, "application/yaml", "data: " + strings.Repeat("[", 2<<20), "400 "},
		"YAML with aliases":       {"POST " + revisions, "application/yaml", aliases, "aliases written out"},
		"a long string, repeated": {"POST " + revisions, "application/yaml", repeated(100_000), "aliases written out"},
		"a few aliases":           {"POST " + revisions, "application/yaml", repeated(20), "201 "},
		"an alias of itself":      {"POST " + revisions, "application/yaml", "data: &a [*a]", "contains itself"},
		"an apply with them":      {"PATCH " + revisions + "/swollen?fieldManager=a", "application/apply-patch+yaml", aliases, "aliases written out"},
		"a long JSON patch": {
			"PATCH /api/v1/namespaces/default", "application/json-patch+json",
			"[" + strings.Repeat(`{"op":"test","path":"/kind","value":"Namespace"},`, 10_000) + `{"op":"remove","path":"/spec"}]`, "413 ",
		},
		"long headers": {"GET /version?" + strings.Repeat("a", 2<<20), "", "", "header list"},
	} {
		if got := s.attempt(c.line, c.contentType, strings.NewReader(c.body)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %.300s ... %s, want %s", name, got, got[max(0, len(got)-100):], c.want)
		}
	}
}
