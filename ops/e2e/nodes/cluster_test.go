package nodes

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"wake/ops/isolate"
	"wake/ops/testbed"
)

func TestMain(m *testing.M) { isolate.Main(m) }

// cluster has a server and an agent on one subnet, and an agent beyond the router.
type cluster struct {
	*testbed.Site
	t          *testing.T
	n1, n2, n3 *testbed.Host
}

func newCluster(t *testing.T) *cluster {
	site := testbed.New(t)
	return &cluster{site, t, site.Host("n1", testbed.Near), site.Host("n2", testbed.Near), site.Host("n3", testbed.Far)}
}

func (c *cluster) start(flags ...string) {
	c.n1.Up(flags...)
	c.n2.Join(c.n1, "agent")
	c.AwaitReady(c.n2, "True") // so that it has a lower range than n3
	c.n3.Join(c.n1, "agent")
	c.AwaitNodes()
}

func (c *cluster) hosts() []*testbed.Host { return []*testbed.Host{c.n1, c.n2, c.n3} }

// The Service web, of all the pods that deploy makes.
const (
	clusterIP = "10.96.0.80"
	nodePort  = ":30080"
)

// deploy makes a Deployment of one pod for each host, named for it, with these further fields in its spec.
func (c *cluster) deploy(fields string) {
	c.t.Helper()
	c.Apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, clusterIP: ` + clusterIP + `,
		selector: {app: web}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}`)
	for _, h := range c.hosts() {
		c.Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {home: %[1]s}},
			template: {metadata: {labels: {app: web, home: %[1]s}}, spec: {
				containers: [{name: web, image: IMAGE, readinessProbe: {tcpSocket: {port: 8080}}}],
				affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
					{weight: 100, preference: {matchFields: [{key: metadata.name, operator: In, values: [%[1]s]}]}}]}}, %s}}}}`, h.Name, fields))
	}
	c.awaitServing("n1 n2 n3")
}

// awaitServing waits for the nodes of the Service's ready endpoints, in the order of their Deployments.
func (c *cluster) awaitServing(nodes string) {
	c.t.Helper()
	isolate.Await(c.t, func() error {
		var got []string
		listed, err := c.Try("", "kubectl", "get", "endpointslices", "-l", "kubernetes.io/service-name=web", "-o",
			"jsonpath={range .items[*].endpoints[?(@.conditions.ready==true)]}{.targetRef.name}={.nodeName},{end}")
		for _, h := range c.hosts() {
			for endpoint := range strings.SplitSeq(listed, ",") {
				if pod, node, _ := strings.Cut(endpoint, "="); strings.HasPrefix(pod, h.Name) {
					got = append(got, node)
				}
			}
		}
		if err == nil && strings.Join(got, " ") != nodes {
			err = fmt.Errorf("the ready endpoints are %s, want them on %s", listed, nodes)
		}
		return err
	})
}

// podOf gives a field of the pod of a host's Deployment, or of several if it has.
func (c *cluster) podOf(h *testbed.Host, field string) string {
	c.t.Helper()
	return c.Kubectl("get pods -l home=" + h.Name + " -o jsonpath={.items[*]." + field + "}")
}

func (c *cluster) want(what, got, want string) {
	c.t.Helper()
	if got != want {
		c.t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func (c *cluster) wantWithin(text string, parts ...string) {
	c.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// awaitAnswer repeats a request until its answer holds some text.
func (c *cluster) awaitAnswer(from isolate.Network, address, text string) {
	c.t.Helper()
	isolate.Await(c.t, func() error {
		answer, err := get(from, address, time.Second)
		if err == nil && !strings.Contains(answer, text) {
			err = fmt.Errorf("%s answered %q, want %q", address, answer, text)
		}
		return err
	})
}

func (c *cluster) checkDecisions() {
	c.t.Helper()
	if verdict := c.Wake("replay --check"); !strings.HasSuffix(verdict, " decisions, 0 differ") {
		c.t.Error(verdict)
	}
}

// get makes one request, on a connection of its own.
func get(from isolate.Network, address string, timeout time.Duration) (string, error) {
	dial := func(_ context.Context, protocol, address string) (net.Conn, error) {
		return from.Dial(protocol, address, timeout)
	}
	client := http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true, DialContext: dial}}
	response, err := client.Get("http://" + address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return strings.TrimSpace(string(body)), err
}
