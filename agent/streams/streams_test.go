package streams

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"wake/agent/containers"
	"wake/agent/logs"
)

// onePod has one container, which has exited, and a port that leads to address.
type onePod struct{ address string }

var exited = logs.Run{Pod: logs.Pod{Namespace: "default", Name: "web"}, Container: "app"}

func (onePod) Log(_ types.NamespacedName, _ string, previous bool) (logs.Run, error) {
	if previous {
		return logs.Run{}, errors.New("no previous run")
	}
	return exited, nil
}

func (onePod) Running(types.NamespacedName, string) (*containers.Container, error) {
	return nil, errors.New("not running")
}

func (p onePod) Dial(ctx context.Context, _ types.NamespacedName, _ uint16) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", p.address)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRequests(t *testing.T) {
	store, err := logs.Open(t.TempDir())
	must(t, err)
	log, err := store.Append(exited)
	must(t, err)
	_, err = io.WriteString(log.Stdout(), "one\ntwo\n")
	must(t, errors.Join(err, log.Close()))
	server := &Server{Pods: onePod{}, Logs: store, Import: func(_ context.Context, archive io.Reader) ([]string, error) {
		name, err := io.ReadAll(archive)
		return []string{string(name)}, err
	}}
	for request, want := range map[string]string{
		"GET /logs/default/web/app?follow=true":                      "OK one\ntwo\n",
		"GET /logs/default/web/app?tailLines=1&limitBytes=2":         "OK tw",
		"GET /logs/default/web/app?sinceSeconds=9223372036854775807": "OK one\ntwo\n",
		"GET /logs/default/web/app?sinceTime=2999-01-01T00:00:00Z":   "OK ",
		"GET /logs/default/web/app?sinceTime=noon":                   `Bad Request sinceTime: "noon" is not an RFC 3339 time`,
		"GET /logs/default/web/app?tailLines=-1":                     `Bad Request tailLines: "-1" is not a whole number of at least 0`,
		"GET /logs/default/web/app?previous=true":                    "Bad Request no previous run",
		"POST /exec/default/web/app?output=1":                        "Bad Request you must specify at least one command for the container",
		"POST /exec/default/web/app?output=1&command=ls":             "Bad Request not running",
		"POST /attach/default/web/app?output=1":                      "Bad Request not running",
		"POST /images":                                               "OK [\"archive\"]\n",
	} {
		method, target, _ := strings.Cut(request, " ")
		answer := httptest.NewRecorder()
		server.routes().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), method, target, strings.NewReader("archive")))
		if got := http.StatusText(answer.Code) + " " + answer.Body.String(); got != want {
			t.Errorf("%s: got %q, want %q", request, got, want)
		}
	}
}

func TestAForwardedPortAnswersAClientThatHasFinishedSending(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			question, _ := io.ReadAll(conn)
			_, _ = io.WriteString(conn, strings.ToUpper(string(question)))
			_ = conn.Close()
		}
	}()
	var answer strings.Builder
	client := struct {
		io.ReadCloser
		io.Writer
	}{io.NopCloser(strings.NewReader("hello")), &answer}
	f := forwarder{pods: onePod{listener.Addr().String()}}
	if err := f.PortForward(t.Context(), "", "", 80, client); err != nil || answer.String() != "HELLO" {
		t.Errorf("got %q, %v", &answer, err)
	}
	must(t, listener.Close())
	if err := f.PortForward(t.Context(), "", "", 80, client); err == nil {
		t.Error("a closed port is no error")
	}
}
