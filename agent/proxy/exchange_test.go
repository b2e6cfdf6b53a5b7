package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"wake/ops/isolate"
)

func TestAnEndpointGetsNoRequestOnceTheViewHasLostIt(t *testing.T) {
	n := start(t)
	old := n.serve(echo("old"))
	n.service("web", old, n.serve(echo("new")))
	n.ingress("a.test", "web")
	n.await("GET http://a.test/", "old /")
	n.await("GET http://a.test/", "new /")
	n.endpoint("web", 0, old, "ready: false, serving: true, terminating: true")
	for range 10 {
		if got := outcome("GET http://a.test/"); got != "new /" {
			t.Fatalf("got %q", got)
		}
	}
	n.endpoint("web", 1, old, "ready: false")
	n.await("GET http://a.test/", "old /")
}

func TestOnlyWhatIsSafeIsTriedAgain(t *testing.T) {
	n := start(t)
	var posts atomic.Int32
	mirror := n.serve(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	hangsUp := n.serve(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts.Add(1)
		}
		panic(http.ErrAbortHandler)
	})
	n.service("closed", nodeIP+":1", mirror)
	n.service("rude", hangsUp, mirror)
	n.service("dead", nodeIP+":1")
	for _, name := range []string{"closed", "rude", "dead"} {
		n.ingress(name+".test", name)
	}
	n.await("GET http://dead.test/", "502")
	failed := int32(0)
	for range 10 {
		if _, text, err := send("POST http://closed.test/", strings.NewReader("whole")); text != "whole" {
			t.Fatalf("a request that reached no one was not sent again: %q, %v", text, err)
		}
		if got := outcome("GET http://rude.test/"); got != "" {
			t.Fatalf("a GET was not sent again: %s", got)
		}
	}
	for range 10 {
		if outcome("POST http://rude.test/") == "502" {
			failed++
		}
	}
	if failed == 0 || failed != posts.Load() {
		t.Errorf("%d POSTs were hung up on, and %d failed", posts.Load(), failed)
	}
}

func TestGRPC(t *testing.T) {
	n := start(t)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp4", nodeIP+":0")
	n.must(err)
	server, states := grpc.NewServer(), health.NewServer()
	healthv1.RegisterHealthServer(server, states)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	n.service("rpc", listener.Addr().String())
	n.put("Service", "rpc", "spec: {ports: [{name: web, port: 80, appProtocol: kubernetes.io/h2c}]}")
	n.put("Ingress", "rpc", "spec: {tls: [{}], defaultBackend: {service: {name: rpc, port: {number: 80}}}}")
	n.await("GET http://a.test/", "415", "GET https://a.test/", "415") // which the server can say only in HTTP/2

	for port, security := range map[string]credentials.TransportCredentials{
		":80": insecure.NewCredentials(), ":443": credentials.NewTLS(&tls.Config{InsecureSkipVerify: true}),
	} {
		conn, err := grpc.NewClient(nodeIP+port, grpc.WithTransportCredentials(security))
		n.must(err)
		client := healthv1.NewHealthClient(conn)
		if _, err := client.Check(t.Context(), &healthv1.HealthCheckRequest{Service: "unknown"}); status.Code(err) != codes.NotFound {
			t.Errorf("an answer of trailers alone became %v", err)
		}
		watch, err := client.Watch(t.Context(), &healthv1.HealthCheckRequest{Service: port})
		n.must(err)
		for _, want := range []healthv1.HealthCheckResponse_ServingStatus{healthv1.HealthCheckResponse_SERVICE_UNKNOWN, healthv1.HealthCheckResponse_SERVING} {
			if got, err := watch.Recv(); got.GetStatus() != want {
				t.Fatalf("the stream gave %v, %v", got, err)
			}
			states.SetServingStatus(port, healthv1.HealthCheckResponse_SERVING)
		}
		n.must(conn.Close())
	}
}

// open sends the start of a request to port 80.
func (n *node) open(text string) (net.Conn, *bufio.Reader) {
	conn, err := dialNode(n.t.Context(), "tcp", ":80")
	n.must(err)
	n.t.Cleanup(func() { _ = conn.Close() })
	n.must(conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, strings.ReplaceAll(text, "\n", "\r\n"))
	n.must(err)
	return conn, bufio.NewReader(conn)
}

func (n *node) statusFrom(r *bufio.Reader) int {
	response, err := http.ReadResponse(r, nil) //nolint:bodyclose // its connection is
	n.must(err)
	return response.StatusCode
}

func TestAWebSocketIsTunnelledButHTTP2IsNot(t *testing.T) {
	n := start(t)
	n.service("web", n.serve(func(w http.ResponseWriter, r *http.Request) {
		if protocol := r.Header.Get("Upgrade"); protocol != "" {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", protocol)
			_, _ = io.Copy(conn, conn)
		}
	}))
	n.ingress("a.test", "web")
	n.await("GET http://a.test/", "")
	const upgrade = "GET / HTTP/1.1\nHost: a.test\nConnection: Upgrade\nUpgrade: %s\n\n"
	if _, answers := n.open(fmt.Sprintf(upgrade, "h2c")); n.statusFrom(answers) != http.StatusOK {
		t.Error("the back end was offered h2c")
	}
	conn, answers := n.open(fmt.Sprintf(upgrade, "websocket"))
	code := n.statusFrom(answers)
	fmt.Fprintln(conn, "ping")
	if echoed, err := answers.ReadString('\n'); code != http.StatusSwitchingProtocols || echoed != "ping\n" {
		t.Errorf("got %d, %q, %v", code, echoed, err)
	}
}

func TestABackEndThatAnswersEarlyStillGetsTheWholeBody(t *testing.T) {
	n := start(t)
	n.service("web", n.serve(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_, _ = control.EnableFullDuplex(), control.Flush()
		_, _ = io.Copy(w, r.Body)
	}))
	n.ingress("a.test", "web")
	n.await("GET http://a.test/", "")
	conn, answers := n.open("POST / HTTP/1.1\nHost: a.test\nContent-Length: 10\n\nfirst")
	response, err := http.ReadResponse(answers, nil)
	n.must(err)
	defer response.Body.Close()
	fmt.Fprint(conn, " last")
	if echoed, err := io.ReadAll(response.Body); string(echoed) != "first last" {
		t.Errorf("got %q, %v", echoed, err)
	}
}

func TestSlowClientsAreCutOff(t *testing.T) {
	n := start(t, func(p *proxy) { p.patience = 600 * time.Millisecond })
	endless, cutOff := context.WithCancel(t.Context())
	defer cutOff()
	n.service("web", n.serve(func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); r.URL.Path == "/endless" {
			for chunk := make([]byte, 1<<16); r.Context().Err() == nil; {
				_, _ = w.Write(chunk)
			}
			cutOff()
		}
	}))
	n.ingress("a.test", "web")
	n.await("GET http://a.test/", "")
	_, inHeader := n.open("GET / HTTP/1.1\nHost: a.test\n")
	_, inBody := n.open("POST / HTTP/1.1\nHost: a.test\nContent-Length: 10\n\nsome")
	_, inUnwantedBody := n.open("POST / HTTP/1.1\nHost: b.test\nContent-Length: 10\n\nsome")
	isolate.Await(t, func() error { // on a busy machine, even this header may be too slow
		_, answers := n.open("GET /endless HTTP/1.1\nHost: a.test\n\n")
		_, err := answers.ReadByte()
		return err
	})
	for _, answers := range []*bufio.Reader{inHeader, inBody, inUnwantedBody} {
		if _, err := io.ReadAll(answers); err != nil && strings.Contains(err.Error(), "timeout") {
			t.Error("the proxy is still waiting")
		}
	}
	<-endless.Done()

	n.put("Ingress", "tls", "spec: {tls: [{}], rules: [{host: c.test}]}")
	isolate.Await(t, func() error {
		silent, held := io.Pipe()
		defer held.Close()
		response, _, err := send("POST https://a.test/", silent)
		if err == nil && response.StatusCode != http.StatusRequestTimeout {
			err = errors.New(response.Status)
		}
		return err
	})
}

func TestATrickleUsesUpTheAllowanceAndAFlowDoesNot(t *testing.T) {
	for bytes, lasts := range map[int]bool{100: false, 100_000: true} {
		a := allowance{time.Minute, time.Minute}
		for range 10 {
			a.settle(time.Now().Add(-10*time.Second), bytes)
		}
		if a.left > 0 != lasts || a.left > a.most {
			t.Errorf("at %d bytes in 10 s, %s is left", bytes, a.left)
		}
	}
}

func TestOneClientHasOnlyItsShareOfConnections(t *testing.T) {
	n := start(t, func(p *proxy) { p.connections.mostOfOne, p.patience = 1, time.Hour })
	n.ingress("a.test", "web")
	n.await("GET http://b.test/", "404")
	var held net.Conn
	isolate.Await(t, func() (err error) {
		conn, answers := n.open("GET / HTTP/1.1\nHost: b.test\n\n")
		_, err = answers.ReadByte()
		held = conn
		return err
	})
	if got := outcome("GET http://b.test/"); got == "404" {
		t.Error("a second connection was served")
	}
	n.must(held.Close())
	n.await("GET http://b.test/", "404")
}

func TestOneClientHasOnlyItsShareOfRequests(t *testing.T) {
	n := start(t, func(p *proxy) { p.requests.mostOfOne = 1 })
	n.service("web", n.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/held" {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	}))
	n.ingress("a.test", "web")
	var held net.Conn
	n.await("GET http://a.test/", "")
	isolate.Await(t, func() error {
		conn, answers := n.open("GET /held HTTP/1.1\nHost: a.test\n\n")
		if held = conn; n.statusFrom(answers) != http.StatusOK {
			return errors.New("the last request still counts")
		}
		return nil
	})
	if got := outcome("GET http://a.test/"); got != "503" {
		t.Errorf("a second request got %q", got)
	}
	n.must(held.Close())
	n.await("GET http://a.test/", "")
}
