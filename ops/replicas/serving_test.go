package replicas_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"wake/ops/client"
	"wake/schemas/event"
	"wake/schemas/member"
	"wake/schemas/report"
)

func TestThreeServers(t *testing.T) {
	t.Parallel()
	all := three(t)
	ctx := t.Context()

	t.Run("a write through one is read at once through any", func(t *testing.T) {
		reads := []string{"n2", "n3", "n1"}
		for i := range 30 {
			made := get(all[fmt.Sprint("n", i%3+1)].core().ConfigMaps("default").Create(ctx, configMap(fmt.Sprint("c", i)), metav1.CreateOptions{}))
			if read, err := all[reads[i%3]].core().ConfigMaps("default").Get(ctx, made.Name, metav1.GetOptions{}); err != nil || read.UID != made.UID {
				t.Errorf("%s: %v", made.Name, err)
			}
		}
	})

	t.Run("a relayed write is its client's, with its client's rights", func(t *testing.T) {
		_, followers := all.roles()
		get(followers[0].core().ConfigMaps("default").Create(ctx, configMap("relayed"), metav1.CreateOptions{}))
		var made event.Event
		if err := followers[1].client().Log(ctx, client.LogQuery{Target: "configmap/relayed", Tail: -1}, func(line []byte) error { return json.Unmarshal(line, &made) }); err != nil || made.Actor != "admin" {
			t.Errorf("it was made by %q: %v", made.Actor, err)
		}
		anonymous := get(rest.HTTPClientFor(rest.AnonymousClientConfig(get(followers[0].flags().ToRESTConfig()))))
		for header, want := range map[string]int{"Unused": http.StatusForbidden, "Wake-Client-Address": http.StatusUnauthorized} {
			request := get(http.NewRequestWithContext(ctx, http.MethodDelete, followers[0].url()+"/api/v1/namespaces/default/configmaps/relayed", nil))
			request.Header.Set(header, "192.0.2.1:1")
			response, err := anonymous.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			if response.Body.Close(); response.StatusCode != want {
				t.Errorf("a stranger with the header %s got %s", header, response.Status)
			}
		}
	})

	t.Run("only a server can reach a replica", func(t *testing.T) {
		config := get(all["n1"].flags().ToRESTConfig())
		admin := get(tls.X509KeyPair(config.CertData, config.KeyData))
		dialer := tls.Dialer{Config: &tls.Config{Certificates: []tls.Certificate{admin}, InsecureSkipVerify: true}}
		conn, err := dialer.DialContext(ctx, "tcp", "127.0.0.1:"+all["n1"].options.PeerPort)
		if err == nil {
			defer conn.Close()
			_, err = conn.Read(make([]byte, 1))
		}
		wantError(t, err, "bad certificate")
	})

	t.Run("agents, watches and the kubernetes Service follow the lead", func(t *testing.T) {
		leader, followers := all.roles()
		agent := leader.admit("a1", member.Agent)
		connected := func() error {
			status, err := followers[0].client().Status(ctx)
			if err == nil && !slices.ContainsFunc(status.Members, func(m report.Member) bool { return m.Name == "a1" && m.Connected }) {
				err = fmt.Errorf("%+v", status)
			}
			return err
		}
		until(t, "the agent's link", connected)
		watch := get(followers[1].core().ConfigMaps("default").Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=after"}))
		defer watch.Stop()
		w := write(followers[0], "w")
		w.untilMore(t)

		leader.stop()
		w.check(t, followers...)
		get(followers[0].core().ConfigMaps("default").Create(ctx, configMap("after"), metav1.CreateOptions{}))
		if seen, ok := (<-watch.ResultChan()).Object.(*corev1.ConfigMap); !ok || seen.Name != "after" {
			t.Errorf("the watch gave %v", seen)
		}
		until(t, "the agent's next link", connected)
		agent.stop()
		agent.start() // with the address of a server that is down
		until(t, "the agent's link after a boot", connected)
		next := all[followers[0].untilReplicas(2).Leader]
		until(t, "the Service move", func() error {
			service := get(next.core().Services("default").Get(ctx, "kubernetes", metav1.GetOptions{}))
			if port := service.Spec.Ports[0].TargetPort.IntValue(); port != int(next.options.Port) {
				return fmt.Errorf("it has the port %d", port)
			}
			return nil
		})
		leader.start()
	})

	t.Run("a minority refuses, and all can start from cold", func(t *testing.T) {
		leader, followers := all.roles()
		followers[0].stop()
		followers[1].stop()
		_, readErr := leader.core().RESTClient().Get().AbsPath("/api/v1/namespaces").Param("timeout", "2s").DoRaw(ctx)
		body, writeErr := leader.core().RESTClient().Post().AbsPath("/api/v1/namespaces/default/configmaps").Param("timeout", "2s").Body(configMap("split")).DoRaw(ctx)
		if !apierrors.IsServiceUnavailable(readErr) || !apierrors.IsServiceUnavailable(writeErr) || !strings.Contains(string(body), "more than half") {
			t.Errorf("a read gave %v, and a write %v: %s", readErr, writeErr, body)
		}
		leader.stop()
		for _, m := range all {
			m.start()
		}
		leader.untilReplicas(3)
		if _, err := leader.core().ConfigMaps("default").Get(ctx, "split", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			t.Errorf("the refused write: %v", err)
		}
	})
}

func TestAServerIsGoodForTheNamesOfALoadBalancer(t *testing.T) {
	t.Parallel()
	n1 := found(t, func(m *machine) { m.options.TLSSANs = []string{"API.example.com", "192.0.2.7"} })
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(get(n1.flags().ToRESTConfig()).CAData)
	for name, good := range map[string]bool{"api.example.com": true, "192.0.2.7": true, "other.example.com": false} {
		conn, err := (&tls.Dialer{Config: &tls.Config{RootCAs: roots, ServerName: name}}).DialContext(t.Context(), "tcp", strings.TrimPrefix(n1.url(), "https://"))
		if err == nil {
			conn.Close()
		}
		if good != (err == nil) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
