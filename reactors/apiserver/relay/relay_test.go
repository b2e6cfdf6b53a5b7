package relay

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"wake/events/lead"
)

// follower is a server that believes in one leader.
type follower struct {
	http.HandlerFunc
	leader string
}

func (f follower) Barrier(context.Context) (lead.Leader, error) {
	return lead.Leader{Server: lead.Server{API: f.leader}, Reign: context.Background(), Contact: context.Background()}, nil
}

func (follower) Adrift() bool { return false }

func (follower) NeedsLeader(r *http.Request) bool { return !isRead(r) }

// start serves a follower until stop, which returns when Serve does.
func start(t *testing.T, read, leader http.HandlerFunc) (server *httptest.Server, stop func()) {
	other := httptest.NewTLSServer(leader)
	t.Cleanup(other.Close)
	trust := &tls.Config{RootCAs: other.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	front, f := New(Config{Others: func() []string { return nil }, TLS: trust}), follower{read, other.URL}
	server = httptest.NewTLSServer(front)
	t.Cleanup(server.Close)
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan struct{})
	go func() {
		defer close(served)
		front.Serve(ctx, f, f)
	}()
	return server, func() { cancel(); <-served }
}

func TestAWriteIsSentAgainOnlyIfTheLeaderNeverAskedForItsBody(t *testing.T) {
	body := strings.Repeat("x", 1<<20)
	die := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for name, c := range map[string]struct {
		first http.HandlerFunc
		want  string
	}{
		"it does not lead": {func(w http.ResponseWriter, _ *http.Request) { misdirected(w) }, body},
		"it dies at once":  {die, body},
		"it dies with the body": {func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			die(w, r)
		}, "may or may not have taken effect"},
	} {
		var tried atomic.Bool
		server, _ := start(t, nil, func(w http.ResponseWriter, r *http.Request) {
			if !tried.Swap(true) {
				c.first(w, r)
			} else if received, err := io.ReadAll(r.Body); err == nil {
				_, _ = w.Write(received)
			}
		})
		response, err := server.Client().Post(server.URL, "text/plain", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		answer, err := io.ReadAll(response.Body)
		if response.Body.Close(); err != nil || !strings.Contains(string(answer), c.want) {
			t.Errorf("%s: got %s, %.200s, %v", name, response.Status, answer, err)
		}
	}
}

func TestOnlySoManyRequestsWaitForALeader(t *testing.T) {
	front := New(Config{Others: func() []string { return nil }})
	front.maxWaiting = 3
	answers := make(chan *httptest.ResponseRecorder)
	ask := func() {
		answer := httptest.NewRecorder()
		front.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api", nil))
		answers <- answer
	}
	for range 5 {
		go ask()
	}
	for range 2 {
		if answer := <-answers; answer.Code != http.StatusTooManyRequests || answer.Header().Get("Retry-After") != "1" {
			t.Errorf("one too many got %d with %v", answer.Code, answer.Header())
		}
	}

	leader := follower{HandlerFunc: func(http.ResponseWriter, *http.Request) {}}
	go front.Serve(t.Context(), leader, leader)
	for range 10 {
		if answer := <-answers; answer.Code != http.StatusOK {
			t.Fatalf("once there was a leader, a request got %d", answer.Code)
		}
		go ask()
	}
	for range 3 {
		<-answers
	}
}

func TestAClientThatStopsReadingCannotKeepAServerFromStopping(t *testing.T) {
	var broken atomic.Bool
	server, stop := start(t, func(w http.ResponseWriter, _ *http.Request) {
		for chunk := make([]byte, 1<<16); !broken.Load(); {
			_, err := w.Write(chunk)
			broken.Store(err != nil)
		}
	}, nil)
	response, err := server.Client().Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if stop(); !broken.Load() {
		t.Error("Serve returned before its handler")
	}
}
