package ui_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"wake/ops/ui"
)

// echo is a cluster that answers with what it was asked.
type echo struct{}

func (echo) Get(_ context.Context, path string, query url.Values) (io.ReadCloser, error) {
	answer := path + "?" + query.Encode()
	switch {
	case query.Has("down"):
		return nil, errors.New("connection refused")
	case strings.HasSuffix(path, "/why"):
		answer = `{"chain": [{"id": "1", "event": {"data": {"object": {"kind": "Secret"}}}}], "findings": [{"cause": "a typo"}]}`
	}
	return io.NopCloser(strings.NewReader(answer)), nil
}

// serve gives the server's origin, and its invitations as they come.
func serve(t *testing.T) (origin string, first string, later <-chan string) {
	invitations, ended := make(chan string, 8), make(chan error)
	go func() {
		ended <- ui.Serve(t.Context(), ui.Options{Cluster: echo{}, Listen: "127.0.0.1:0", Invite: func(url string, _ bool) { invitations <- url }})
	}()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	first = <-invitations
	origin, _, _ = strings.Cut(first, "/?")
	return origin, first, invitations
}

type answer struct {
	code   int
	header http.Header
	body   string
}

// send follows no redirect. Headers come as a name and then a value.
func send(t *testing.T, method, url string, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, string(body)}
}

func enter(t *testing.T, invitation string) (authorization string) {
	t.Helper()
	got := send(t, http.MethodGet, invitation)
	cookie, err := http.ParseSetCookie(got.header.Get("Set-Cookie"))
	if err != nil || got.header.Get("Location") != "/" {
		t.Fatalf("the invitation got %+v", got)
	}
	return "Bearer " + cookie.Value
}

func TestATokenLetsOneBrowserIn(t *testing.T) {
	origin, first, later := serve(t)
	for _, url := range []string{origin + "/api/timeline", origin + "/?token=", origin + "/?token=guess"} {
		if got := send(t, http.MethodGet, url); got.code != http.StatusUnauthorized {
			t.Errorf("%s got %+v", url, got)
		}
	}
	key := enter(t, first)
	if got := send(t, http.MethodGet, first); got.code != http.StatusUnauthorized || got.header.Get("Set-Cookie") != "" || got.header.Get("Refresh") == "" {
		t.Errorf("a second use got %+v", got)
	}
	for _, key := range []string{key, enter(t, <-later)} {
		if got := send(t, http.MethodGet, origin+"/api/timeline", "Authorization", key); got.code != http.StatusOK {
			t.Errorf("with the key, got %+v", got)
		}
	}
}

func TestOnlyThePagesOwnQuestionsReachTheCluster(t *testing.T) {
	origin, first, _ := serve(t)
	key := enter(t, first)
	const logQuery = "?container=main&limitBytes=1048576&tailLines=300&timestamps=true"
	for _, c := range []struct {
		request string
		headers []string
		code    int
		body    string
	}{
		{"GET /api/story?id=7", nil, 200, "/wake/v1/story?id=7"},
		{"GET /api/story?id=7", []string{"Host", "localhost:9000"}, 200, "/wake/v1/story?id=7"},
		{"GET /api/logs?namespace=a&pod=b&container=main&at=9&follow=true", nil, 200, "/at/9/api/v1/namespaces/a/pods/b/log" + logQuery},
		{"GET /api/findings", nil, 200, `[{"severity":"","stage":"","cause":"a typo","next":""}]` + "\n"},
		{"GET /api/story?down", nil, 502, ""},
		{"GET /api/story?id=7", []string{"Host", "elsewhere.example"}, 403, ""},
		{"GET /", []string{"Host", "127.0.0.1.elsewhere.example"}, 403, ""},
		{"GET /api/story?id=7", []string{"Authorization", "", "Cookie", "wake-ui-key=" + strings.TrimPrefix(key, "Bearer ")}, 401, ""},
		{"POST /api/story", nil, 405, ""},
		{"GET /api/events", nil, 404, ""},
		{"GET /api/restore", nil, 404, ""},
		{"GET /api/v1/secrets", nil, 404, ""},
		{"GET /api/logs?namespace=a&pod=../secrets/b", nil, 404, ""},
		{"GET /api/logs?namespace=a&pod=b&at=9/api", nil, 404, ""},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		got := send(t, method, origin+path, append([]string{"Authorization", key}, c.headers...)...)
		if got.code != c.code || (c.body != "" && got.body != c.body) {
			t.Errorf("%s with %v got %d %s", c.request, c.headers, got.code, got.body)
		}
		if policy := got.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", c.request, policy)
		}
	}
}
