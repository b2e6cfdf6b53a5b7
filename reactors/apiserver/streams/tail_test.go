package streams_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/apiserver/streams"
)

// tail asks an agent that reads the request and then does as it is told, until the connection is closed.
func tail(ctx context.Context, t *testing.T, answer func(*http.Request, net.Conn)) ([]string, error) {
	ours, theirs := net.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		if request, err := http.ReadRequest(bufio.NewReader(theirs)); err == nil {
			answer(request, theirs)
		}
		_, _ = io.Copy(io.Discard, theirs) // it only waits for the close
	}()
	t.Cleanup(func() { <-done })
	agents := streams.Agents{Dial: func(context.Context, string) (net.Conn, error) { return ours, nil }}
	return agents.Tail(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}, "main", true, 2)
}

func TestATailIsTheAgentsLines(t *testing.T) {
	lines, err := tail(t.Context(), t, func(r *http.Request, conn net.Conn) {
		if got := r.URL.String(); got != "/logs/shop/web/main?previous=true&tailLines=2" {
			t.Errorf("the agent was asked for %s", got)
		}
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\none\ntwo\n") // the lines show whether it arrived
	})
	if err != nil || !slices.Equal(lines, []string{"one", "two"}) {
		t.Errorf("got %q, %v", lines, err)
	}
}

func TestALongLineDoesNotCrowdOutTheLast(t *testing.T) {
	log := strings.Repeat("é", 50_000) + "\npanic: no database\n"
	lines, err := tail(t.Context(), t, func(_ *http.Request, conn net.Conn) {
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(log), log) // the lines show whether it arrived
	})
	if want := []string{strings.Repeat("é", 1024) + "…", "panic: no database"}; err != nil || !slices.Equal(lines, want) {
		t.Errorf("got %.40q, %v", lines, err)
	}
}

func TestATailEndsWithItsContextThoughTheAgentFallsSilent(t *testing.T) {
	for _, said := range []string{"HTTP/1.1", "HTTP/1.1 200 OK\r\n\r\nhalf a li"} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := tail(ctx, t, func(_ *http.Request, conn net.Conn) {
			_, _ = io.WriteString(conn, said) // whatever comes of it, the agent says no more
			cancel()
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("after %q, got %v", said, err)
		}
	}
}
