package probe

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func portOf(address net.Addr) int32 { return int32(address.(*net.TCPAddr).Port) }

func site() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/ok", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("/near", http.RedirectHandler("/absent", http.StatusFound))
	mux.Handle("/far", http.RedirectHandler("http://localhost:1/", http.StatusFound))
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	mux.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	})
	mux.HandleFunc("/reset", func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_ = conn.(*net.TCPConn).SetLinger(0)
			_ = conn.Close()
		}
	})
	mux.HandleFunc("/expect", func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Host", r.Host)
		for name, want := range r.URL.Query() {
			if r.Header.Get(name) != want[0] {
				w.WriteHeader(http.StatusTeapot)
			}
		}
	})
	return mux
}

// container serves on named ports, and runs "COMMAND OUTPUT" as: ok, fail or hang.
func container(t *testing.T) Target {
	plain, secure := httptest.NewServer(site()), httptest.NewTLSServer(site())
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	// Nothing listens at the near end of a connection, and while that lasts no other program is given its port.
	held, err := new(net.Dialer).DialContext(t.Context(), "tcp", plain.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = held.Close() })
	return Target{
		IP: "127.0.0.1",
		Ports: []corev1.ContainerPort{
			{Name: "web", ContainerPort: portOf(plain.Listener.Addr())},
			{Name: "tls", ContainerPort: portOf(secure.Listener.Addr())},
			{Name: "closed", ContainerPort: portOf(held.LocalAddr())},
		},
		Exec: func(ctx context.Context, command []string) ([]byte, int, error) {
			if command[0] == "hang" {
				<-ctx.Done()
				return nil, 0, ctx.Err()
			}
			return []byte(strings.Join(command[1:], " ")), map[string]int{"fail": 3}[command[0]], nil
		},
	}
}

// expect runs what each key describes. The value is how its failure ends, or "" for a success.
func expect[T any](t *testing.T, cases map[string]string, run func(context.Context, *T) error) {
	for text, want := range cases {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			var spec T
			if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), &spec); err != nil {
				t.Fatal(err)
			}
			err := run(t.Context(), &spec)
			if (err == nil) != (want == "") || (err != nil && !strings.HasSuffix(err.Error(), want)) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

// unhurried keeps a busy machine from timing out a probe that is not about timeouts.
func unhurried(target Target) func(context.Context, *corev1.Probe) error {
	return func(ctx context.Context, p *corev1.Probe) error {
		if p.TimeoutSeconds == 0 {
			p.TimeoutSeconds = 60
		}
		return try(ctx, p, target)
	}
}

func TestProbes(t *testing.T) {
	target := container(t)
	web := target.Ports[0].ContainerPort
	expect(t, map[string]string{
		`httpGet: {port: web, path: /ok}`:                      "",
		fmt.Sprintf(`httpGet: {port: %d, path: ok}`, web):      "",
		`httpGet: {port: tls, path: /ok, scheme: HTTPS}`:       "",
		`httpGet: {port: web, path: /absent}`:                  "HTTP probe failed with statuscode: 404",
		`httpGet: {port: web, path: /near}`:                    "statuscode: 404",
		`httpGet: {port: web, path: /far}`:                     "",
		`httpGet: {port: web, path: /loop}`:                    "stopped after 10 redirects",
		`httpGet: {port: web, path: /endless}`:                 "",
		`httpGet: {port: web, path: /hang}, timeoutSeconds: 1`: "context deadline exceeded",
		`httpGet: {port: web, path: /reset}`:                   fmt.Sprintf("read tcp 127.0.0.1:%d: read: connection reset by peer", web),
		`httpGet: {port: closed}`:                              "connection refused",
		`httpGet: {port: other}`:                               `probe errored: the container has no port named "other"`,
		`httpGet: {port: web, path: /ok, host: 127.0.0.2}`:     "connection refused",

		`httpGet: {port: web, path: "/expect?User-Agent=kube-probe/1.34&Accept=*/*"}`:                                          "",
		`httpGet: {port: web, path: "/expect?Host=shop"}`:                                                                      "statuscode: 418",
		`httpGet: {port: web, path: "/expect?Host=shop&X=y", httpHeaders: [{name: host, value: shop}, {name: x, value: "y"}]}`: "",
		`httpGet: {port: web, path: "/expect?Accept=", httpHeaders: [{name: Accept, value: ""}]}`:                              "",

		fmt.Sprintf(`grpc: {port: %d}`, target.Ports[2].ContainerPort): "connection refused",

		`tcpSocket: {port: web}`:                        "",
		`tcpSocket: {port: closed}`:                     "connection refused",
		`exec: {command: [ok, noise]}`:                  "",
		`exec: {command: [fail, "no disk\n"]}`:          "no disk",
		`exec: {command: [fail]}`:                       "command exited with code 3",
		`exec: {command: [hang, a]}, timeoutSeconds: 1`: `command timed out: "hang a" timed out after 1s`,
	}, unhurried(target))
}

func TestAPodWithNoAddressIsNotMistakenForTheNode(t *testing.T) {
	target := container(t)
	target.IP = ""
	expect(t, map[string]string{`tcpSocket: {port: web}`: "the pod has no address"}, unhurried(target))
}

func TestGRPCProbes(t *testing.T) {
	serve := func(server *grpc.Server) string {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		return fmt.Sprintf("grpc: {port: %d", portOf(listener.Addr()))
	}
	server, statuses := grpc.NewServer(), health.NewServer()
	statuses.SetServingStatus("db", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	grpc_health_v1.RegisterHealthServer(server, statuses)
	checked, bare := serve(server), serve(grpc.NewServer())
	expect(t, map[string]string{
		checked + "}":                 "",
		checked + ", service: db}":    `service unhealthy (responded with "NOT_SERVING")`,
		checked + ", service: other}": "unknown service",
		bare + "}":                    "does not implement the grpc health protocol (grpc.health.v1.Health)",
	}, unhurried(Target{IP: "127.0.0.1"}))
}

func TestHooks(t *testing.T) {
	target := container(t)
	expect(t, map[string]string{
		`exec: {command: [ok]}`:                          "",
		`exec: {command: [fail, sorry]}`:                 "command 'fail sorry' exited with 3: sorry",
		`httpGet: {port: web, path: /absent}`:            "",
		`httpGet: {port: web, path: /ok, scheme: HTTPS}`: "",
		`httpGet: {port: closed}`:                        "connection refused",
		`tcpSocket: {port: web}`:                         "must be exec, httpGet or sleep",
	}, func(ctx context.Context, h *corev1.LifecycleHandler) error { return Hook(ctx, h, target) })
}

func TestASleepHookEndsWithTheGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hook, began := &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 20}}, time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		if err := Hook(ctx, hook, Target{}); err != nil || time.Since(began) != 20*time.Second {
			t.Errorf("the first sleep ended at %v with %v", time.Since(began), err)
		}
		if err := Hook(ctx, hook, Target{}); err == nil || time.Since(began) != 30*time.Second {
			t.Errorf("the second sleep ended at %v with %v", time.Since(began), err)
		}
	})
}
