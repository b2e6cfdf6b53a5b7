package cluster_test

import (
	"bytes"
	"encoding/base64"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync"
	"testing"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	cloudhttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/client"
	"wake/schemas/report"
)

// hookSink receives a webhook with the CloudEvents SDK.
type hookSink struct {
	*httptest.Server
	t *testing.T

	mu       sync.Mutex
	instead  http.HandlerFunc
	accepted []hookRequest
}

type hookRequest struct {
	*http.Request
	body  []byte
	event *cloudevents.Event
}

func newHookSink(t *testing.T) *hookSink {
	s := &hookSink{t: t}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *hookSink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	ev, err := cloudhttp.NewEventFromHTTPRequest(r)
	if err != nil || ev.Validate() != nil {
		s.t.Errorf("%s is not a CloudEvent: %v", body, err)
		return
	}
	s.mu.Lock()
	instead := s.instead
	if instead == nil {
		s.accepted = append(s.accepted, hookRequest{r, body, ev})
	}
	s.mu.Unlock()
	if instead != nil {
		instead(w, r)
	}
}

// misbehave has a handler answer from now on or, given nil, accepts events again.
func (s *hookSink) misbehave(instead http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.instead = instead
}

// holds checks the names of the objects in the accepted events, and gives those.
func (s *hookSink) holds(want string) []hookRequest {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for _, r := range s.accepted {
		names = append(names, path.Base(r.event.Subject()))
	}
	if got := strings.Join(names, " "); got != want {
		s.t.Fatalf("the receiver has %q, want %q", got, want)
	}
	return s.accepted
}

func TestAWebhookGetsEveryEventInOrderThroughOutages(t *testing.T) {
	p, sink, hung := upPublisher(t), newHookSink(t), newHookSink(t)
	hung.misbehave(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	p.configMaps("old")
	get(p.subscribe("", "hung", hung.URL))
	audit := get(p.subscribe("", "audit", sink.URL, "ConfigMapCreated"))
	p.configMaps("a", "b")
	get(0, p.CoreV1().ConfigMaps("default").Delete(t.Context(), "a", metav1.DeleteOptions{}))
	p.untilDelivered("audit", 2)

	sink.misbehave(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	p.configMaps("c", "d")
	before := p.untilFailing("audit", report.SubscriptionRetrying, "answered 503 Service Unavailable")
	p.Stop()
	// Positions are beside the log, and owe nothing to the projections.
	get(0, os.RemoveAll(path.Join(p.Options.DataDir, "projections")))
	p.Start()
	after := p.untilFailing("audit", report.SubscriptionRetrying, "answered 503")
	if before.Lag < 2 || after.Lag <= before.Lag || after.Position != before.Position || after.Delivered != 2 || *after.LastError != *before.LastError {
		t.Errorf("before a restart it was %+v, and after it %+v", before, after)
	}
	p.configMaps("e")
	sink.misbehave(nil)
	p.untilDelivered("audit", 5)

	verifier, ids := get(standardwebhooks.NewWebhook(audit.SigningSecret)), map[string]bool{}
	for _, r := range sink.holds("a b c d e") {
		ids[r.Header.Get("Webhook-Id")] = true
		if err := verifier.Verify(r.body, r.Header); err != nil || r.event.Extensions()["actor"] != "admin" {
			t.Errorf("%s: %v", r.body, err)
		}
	}
	if len(ids) != 5 {
		t.Errorf("five events had the ids %v", ids)
	}

	// A successor of the same name has a secret and a position of its own.
	ended, late := get(p.Client("", "").Unsubscribe(t.Context(), "audit")), newHookSink(t)
	p.configMaps("f")
	request := report.SubscribeRequest{Name: "audit", Types: audit.Types, Webhook: late.URL, Since: ended.Position.String()}
	get(p.Client("", "").Subscribe(t.Context(), request, false))
	p.untilDelivered("audit", 1)
	if r := late.holds("f")[0]; verifier.Verify(r.body, r.Header) == nil {
		t.Error("the old secret verifies the successor's request")
	}
	sink.holds("a b c d e")
}

func TestSinceReachesBackToTheFirstEvent(t *testing.T) {
	p := upPublisher(t)
	p.configMaps("a")
	for _, since := range []string{"0", "48h"} {
		sink := newHookSink(t)
		request := report.SubscribeRequest{Name: "since-" + since, Types: []string{"wake.ConfigMapCreated"}, Webhook: sink.URL, Since: since}
		get(p.Client("", "").Subscribe(t.Context(), request, false))
		p.untilDelivered(request.Name, 2)
		sink.holds("kube-root-ca.crt a")
	}
}

func TestAReceiversAnswerIsNeitherFollowedNorShown(t *testing.T) {
	const private = "private"
	p, elsewhere := upPublisher(t), newHookSink(t)
	raw := func(answer string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, answer)
				_ = conn.Close()
			}
		}
	}
	cases := map[string]struct {
		answer http.HandlerFunc
		want   string
	}{
		"redirect": {http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP, "307 Temporary Redirect, and redirects are not followed"},
		"refusal":  {raw("HTTP/1.1 500 " + private + "\r\n\r\n" + private), "500 Internal Server Error"},
		"banner":   {raw(private + "\r\n"), "malformed or too long"},
		"headers":  {raw("HTTP/1.1 200 OK\r\nA: " + strings.Repeat(private, 10000) + "\r\n\r\n"), "malformed or too long"},
		"silence":  {raw(""), "closed the connection"},
	}
	for name, c := range cases {
		sink := newHookSink(t)
		sink.misbehave(c.answer)
		get(p.subscribe("", name, sink.URL+"/"+private, "ConfigMapCreated"))
	}
	endless, untrusted := newHookSink(t), httptest.NewTLSServer(elsewhere)
	defer untrusted.Close()
	endless.misbehave(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, private)
		}
	})
	get(p.subscribe("", "endless", endless.URL, "ConfigMapCreated"))
	get(p.subscribe("", "untrusted", untrusted.URL, "ConfigMapCreated"))

	p.configMaps("a")
	for name, c := range cases {
		if s := p.untilFailing(name, report.SubscriptionRetrying, c.want); strings.Contains(s.LastError.Message+s.Webhook, private) {
			t.Errorf("%s shows %q at %s", name, s.LastError.Message, s.Webhook)
		}
	}
	p.untilDelivered("endless", 1)
	p.untilFailing("untrusted", report.SubscriptionRetrying, "the receiver's certificate")
	elsewhere.holds("")
}

func TestNoSecretLeavesOrIsStoredByASubscription(t *testing.T) {
	const value, urlToken = "correct horse battery", "T0KEN-OF-THE-RECEIVER"
	p, ctx, sink := upPublisher(t), t.Context(), newHookSink(t)
	hook := get(p.subscribe("", "hook", sink.URL+"/?token="+urlToken, "SecretCreated", "SecretDeleted"))
	queue := get(p.subscribe("", "queue", "", "SecretCreated"))
	secret := &corev1.Secret{ObjectMeta: named("password"), StringData: map[string]string{"key": value}}
	secret.Annotations = map[string]string{"copy": value}
	get(p.CoreV1().Secrets("default").Create(ctx, secret, metav1.CreateOptions{}))
	get(0, p.CoreV1().Secrets("default").Delete(ctx, "password", metav1.DeleteOptions{}))
	p.untilDelivered("hook", 2)

	requests := sink.holds("password password")
	if got := requests[0].URL.Query().Get("token"); got != urlToken {
		t.Errorf("the receiver got the token %q", got)
	}
	for _, body := range [][]byte{requests[0].body, requests[1].body, get(p.pull(queue).Next()).Data()} {
		for _, part := range []string{value, base64.StdEncoding.EncodeToString([]byte(value)), "sealed", "ciphertext"} {
			if bytes.Contains(body, []byte(part)) || !bytes.Contains(body, []byte(`"kind":"Secret"`)) {
				t.Errorf("%q is in %s", part, body)
			}
		}
	}

	// Files may be compressed, so the log is also read through the API.
	var kept []byte
	get(0, p.Client("", "").Log(ctx, client.LogQuery{AllNamespaces: true, Tail: -1}, func(line []byte) error {
		kept = append(kept, line...)
		return nil
	}))
	p.Stop()
	files := os.DirFS(p.Options.DataDir)
	get(0, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			kept = append(kept, get(fs.ReadFile(files, name))...)
		}
		return err
	}))
	for text, want := range map[string]bool{sink.URL: true, urlToken: false, hook.SigningSecret[len("whsec_"):]: false, queue.NATS.Token: false} {
		if bytes.Contains(kept, []byte(text)) != want {
			t.Errorf("%q is stored: %t", text, !want)
		}
	}
}
