package load

import (
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// From docs/limits.md.
const oneUsersWriteSeats, writeLine = 192, 512

// answers counts those of requests that are sent side by side.
type answers struct {
	sync.WaitGroup
	mu     sync.Mutex
	counts map[answer]int
}

func (a *answers) send(request func() answer) {
	a.Go(func() {
		got := request()
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.counts == nil {
			a.counts = map[answer]int{}
		}
		a.counts[got]++
	})
}

func (a *answers) of(one answer) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.counts[one]
}

// The flood's bodies are held back, so the server is full for exactly as long as the test likes.
func TestAFloodIsShedWhileEverythingElseGoesOn(t *testing.T) {
	s, ctx := up(t), t.Context()
	register := s.agent("far")
	const seated = oneUsersWriteSeats / 2 // each of these takes two seats
	manifest, flooder := configMap("flood", 1)+strings.Repeat(" ", 64<<10), s.user("flooder")
	var flood answers
	release := make(chan struct{})
	for range 10 * seated {
		body, sender := io.Pipe()
		go func() {
			select {
			case <-release:
				_, _ = io.WriteString(sender, manifest) // it fails for a request that was refused
			case <-ctx.Done():
			}
			sender.Close()
		}()
		flood.send(func() answer { return flooder.post(ctx, body, len(manifest)) })
	}
	s.Until("all shed that have no room", func() bool { return flood.of(shed) >= 10*seated-seated-writeLine })

	for _, path := range []string{"/readyz", "/livez", "/healthz", "/metrics", configMaps, configMaps + "?watch=true"} {
		response := must(flooder.open(ctx, http.MethodGet, path, nil, 0)) //nolint:bodyclose // on the next line
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			t.Errorf("%s: %s", path, response.Status)
		}
	}
	must(s.As("flooder").CoordinationV1().Leases("default").Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "lead"}}, metav1.CreateOptions{}))
	if got := s.user("ada").create(ctx, configMap("other", 1)); got != created {
		t.Errorf("another user got %s", got)
	}
	s.rollOut("web", 3)
	register()
	if metrics := must(s.RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)); !strings.Contains(string(metrics), `wake_api_shed_requests_total{class="writes"}`) {
		t.Error("the metrics do not show the flood")
	}

	close(release)
	flood.Wait()
	if made := flood.of(created); made < seated || made+flood.of(shed) != 10*seated || s.count("flood") != made {
		t.Errorf("the flood got %v, and made %d objects", flood.counts, s.count("flood"))
	}
	if got := flooder.create(ctx, manifest); got != created {
		t.Errorf("after the flood, its user got %s", got)
	}
}

// Every write waits in the webhook until all are there, and the webhook then writes as the same user.
func TestAWebhookThatCallsBackFindsASeatThoughMoreWritesWaitForItThanThereAreSeats(t *testing.T) {
	s, ctx := up(t), t.Context()
	const writes = oneUsersWriteSeats/16 + 4 // each takes 16 seats
	ada, all := s.user("ada"), make(chan struct{})
	var asked atomic.Int32
	hook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		must(0, json.NewDecoder(r.Body).Decode(&review))
		if asked.Add(1) == writes {
			close(all)
		}
		select {
		case <-all:
		case <-r.Context().Done():
		}
		review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: ada.create(ctx, configMap("callback", 1)) == created}
		_ = json.NewEncoder(w).Encode(review) // the caller may have given up
	}))
	defer hook.Close()
	must(s.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, &registration.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "caller"},
		Webhooks: []registration.ValidatingWebhook{{
			Name: "caller.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registration.SideEffectClassNone), TimeoutSeconds: new(int32(30)),
			ClientConfig:   registration.WebhookClientConfig{URL: &hook.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw})},
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"sort": "reviewed"}},
			Rules: []registration.RuleWithOperations{{
				Operations: []registration.OperationType{registration.Create},
				Rule:       registration.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
		}},
	}, metav1.CreateOptions{}))

	var reviewed answers
	for range writes {
		reviewed.send(func() answer { return ada.create(ctx, configMap("reviewed", 1)+strings.Repeat(" ", 15*64<<10)) })
	}
	if reviewed.Wait(); reviewed.of(created) != writes {
		t.Errorf("the writes got %v", reviewed.counts)
	}
}

// A request that waits has an unread body. If those could fill their connection's window, they would hold up the
// bodies of the requests that they wait for.
func TestAConnectionHasRoomForTheUnreadBodiesOfAllItsStreams(t *testing.T) {
	config := must(up(t).Flags("", "").ToRESTConfig())
	config.NextProtos = []string{http2.NextProtoTLS}
	conn := must((&tls.Dialer{Config: must(rest.TLSConfigFor(config))}).DialContext(t.Context(), "tcp", strings.TrimPrefix(config.Host, "https://")))
	defer conn.Close()
	must(io.WriteString(conn, http2.ClientPreface))
	frames := http2.NewFramer(conn, conn)
	must(0, frames.WriteSettings())

	settings := must(frames.ReadFrame()).(*http2.SettingsFrame)
	streams, _ := settings.Value(http2.SettingMaxConcurrentStreams)
	each, _ := settings.Value(http2.SettingInitialWindowSize)
	for {
		if update, ok := must(frames.ReadFrame()).(*http2.WindowUpdateFrame); ok {
			if window := update.Increment + 65535; window < streams*each {
				t.Errorf("%d streams may each send %d bytes, and the connection %d", streams, each, window)
			}
			return
		}
	}
}
