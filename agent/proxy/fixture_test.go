package proxy

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"wake/ops/isolate"
	"wake/projections/view"
	"wake/reactors/edge"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/gatewayapi"
)

func TestMain(m *testing.M) { isolate.Main(m) }

const nodeIP = "127.0.0.1"

// node is a running proxy, and its link to a cluster in memory.
type node struct {
	t *testing.T

	mu        sync.Mutex
	world     *looptest.World
	observers []func(*view.View, []view.Change)
}

func start(t *testing.T, adjust ...func(*proxy)) *node {
	n := &node{t: t, world: looptest.New(t, edge.Classes(feature.Set{}))}
	n.world.Settle()
	n.put("Node", "n1", "")
	p := newProxy(n, Config{NodeIP: netip.MustParseAddr(nodeIP)})
	for _, f := range adjust {
		f(p)
	}
	var running sync.WaitGroup
	running.Go(func() { p.run(t.Context()) })
	t.Cleanup(running.Wait)
	return n
}

func (n *node) Node() string { return "n1" }

func (n *node) View() *view.View {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.world.View
}

func (n *node) Observe(observer func(*view.View, []view.Change)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.observers = append(n.observers, observer)
}

func (n *node) Commit(_ context.Context, changes ...loop.Change) (event.Seq, error) {
	return n.edit(func(w *looptest.World) event.Seq { return w.Put(changes[0].Object) }), nil
}

func (n *node) edit(write func(*looptest.World) event.Seq) event.Seq {
	n.mu.Lock()
	defer n.mu.Unlock()
	before := n.world.View
	seq := write(n.world)
	s := n.world.Event(seq).Subject
	change := view.Change{Subject: s, Old: before.Lookup(s), New: n.world.View.Lookup(s)}
	change.Kind = change.Latest().Kind
	for _, observer := range n.observers {
		observer(n.world.View, []view.Change{change})
	}
	n.world.Advance(time.Second)
	return seq
}

func (n *node) put(kind, name, fields string) {
	n.t.Helper()
	n.edit(func(w *looptest.World) event.Seq { return w.PutYAML(kind, name, fields) })
}

func (n *node) remove(s event.Subject) {
	n.edit(func(w *looptest.World) event.Seq { return w.Remove(w.View.Lookup(s).Object) })
}

// gateway makes a Gateway with the Service that the server would. Its first port is also at the node port.
func (n *node) gateway(name, serviceType string, port, nodePort int, listeners string) {
	n.put("Gateway", name, "spec: {gatewayClassName: wake, listeners: ["+listeners+"]}")
	uid := n.View().Lookup(gatewayapi.Gateways.Subject("default", name)).Object.GetUID()
	n.put("Service", "for-"+name, fmt.Sprintf(`metadata: {ownerReferences: [{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, name: %s, uid: %s, controller: true}]},
		spec: {type: %s, ports: [{port: %d, nodePort: %d}]}`, name, uid, serviceType, port, nodePort))
}

// service makes one whose port 80 leads to those addresses.
func (n *node) service(name string, addresses ...string) {
	n.put("Service", name, "spec: {ports: [{name: web, port: 80}]}")
	for i, address := range addresses {
		n.endpoint(name, i, address, "ready: true")
	}
}

func (n *node) endpoint(service string, i int, address, conditions string) {
	ip, port, _ := net.SplitHostPort(address)
	n.put("EndpointSlice", fmt.Sprint(service, "-", i), fmt.Sprintf(`metadata: {labels: {kubernetes.io/service-name: %s}}, addressType: IPv4,
		ports: [{name: web, port: %s}], endpoints: [{addresses: [%s], conditions: {%s}}]`, service, port, ip, conditions))
}

// services makes one for each name, which answers with that name and the target of the request.
func (n *node) services(names ...string) {
	for _, name := range names {
		n.service(name, n.serve(echo(name)))
	}
}

func echo(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, name, " ", r.RequestURI) }
}

func (n *node) serve(h http.HandlerFunc) string {
	server := httptest.NewServer(h)
	n.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.Listener.Addr().String()
}

// secret makes a TLS Secret for a host, and returns its certificate.
func (n *node) secret(name, host string) []byte {
	chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	n.must(err)
	encode := base64.StdEncoding.EncodeToString
	n.put("Secret", name, fmt.Sprintf("type: kubernetes.io/tls, data: {tls.crt: %s, tls.key: %s}", encode(chain), encode(key)))
	parsed, err := cert.ParseCertsPEM(chain)
	n.must(err)
	return parsed[0].Raw
}

func (n *node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// ingress makes one that leads all of a host to a Service.
func (n *node) ingress(host, service string) {
	n.put("Ingress", host, fmt.Sprintf("spec: {rules: [%s]}", rule(host, "Prefix", "/", service)))
}

func rule(host, pathType, path, service string) string {
	return fmt.Sprintf(`{host: %q, http: {paths: [{pathType: %s, path: %q, backend: {service: {name: %s, port: {number: 80}}}}]}}`, host, pathType, path, service)
}

func dialNode(ctx context.Context, network, address string) (net.Conn, error) {
	_, port, _ := net.SplitHostPort(address)
	return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(nodeIP, port))
}

// send makes a request such as "GET http://a.test/ Header:value" to the node, whatever its host.
func send(line string, body io.Reader) (*answer, string, error) {
	words := strings.Fields(line)
	r, err := http.NewRequestWithContext(context.Background(), words[0], words[1], body)
	if err != nil {
		return nil, "", err
	}
	for _, header := range words[2:] {
		if name, value, _ := strings.Cut(header, ":"); name == "Host" {
			r.Host = value
		} else {
			r.Header.Add(name, value)
		}
	}
	transport := &http.Transport{DialContext: dialNode, ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(r)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return (*answer)(response), string(text), err
}

// answer is a response whose body has been read and closed.
type answer http.Response

// outcome is the body of a 200, and otherwise the status with any location.
func outcome(line string) string {
	switch response, text, err := send(line, nil); {
	case err != nil:
		return err.Error()
	case response.StatusCode == http.StatusOK:
		return text
	default:
		return strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", response.Header.Get("Location")))
	}
}

// await waits until all the requests, each followed by its outcome, have that outcome.
func (n *node) await(pairs ...string) {
	n.t.Helper()
	isolate.Await(n.t, func() error {
		for i := 0; i < len(pairs); i += 2 {
			if got := outcome(pairs[i]); got != pairs[i+1] {
				return fmt.Errorf("%s: got %q, want %q", pairs[i], got, pairs[i+1])
			}
		}
		return nil
	})
}

func refused(port int) string {
	return fmt.Sprintf("dial tcp %s:%d: connect: connection refused", nodeIP, port)
}
