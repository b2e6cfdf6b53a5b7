package nodes

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"wake/ops/isolate"
	"wake/ops/testbed"
)

func TestTheProxy(t *testing.T) {
	c := newCluster(t)
	c.start("--node-grace", "1m", "--load-balancer-pool", "192.0.2.200-192.0.2.201")
	c.deploy("")
	c.Kubectl("create ingress web --default-backend=web:80")
	c.Await(c.n1.IP+" "+c.n2.IP+" "+c.n3.IP, "get ingress web -o jsonpath={.status.loadBalancer.ingress[*].ip}")
	for _, h := range c.hosts() {
		for _, pod := range c.hosts() {
			c.awaitAnswer(isolate.Host, h.IP, "Hello from "+pod.Name)
		}
	}
	c.aRolloutUnderLoadFailsNoRequest()
	c.gatewaysOnOnePortHaveAnAddressEach()
	c.checkDecisions()
}

func (c *cluster) aRolloutUnderLoadFailsNoRequest() {
	var stops []func() string
	for _, h := range c.hosts() {
		stops = append(stops, c.load("http://"+h.IP))
	}
	for round := range 2 {
		old := c.Kubectl("get pods -o name")
		c.Kubectl(fmt.Sprint("set env deployments --all ROUND=", round)) // "rollout restart" refuses to come twice in a second
		c.Await("", "get --ignore-not-found -o name "+old)
		c.awaitServing("n1 n2 n3")
	}
	for _, stop := range stops {
		// Those two lines are there only if something failed.
		report := stop()
		if !regexp.MustCompile(`\b[1-9]\d{2,} requests in`).MatchString(report) || strings.Contains(report, "Socket errors") || strings.Contains(report, "Non-2xx") {
			c.t.Errorf("wrk reports:\n%s", report)
		}
		c.t.Log(report)
	}
}

// load runs wrk until stop is called, which gives its report. It yields to the cluster, which shares the machine.
func (c *cluster) load(url string) (stop func() string) {
	var report bytes.Buffer
	wrk := exec.CommandContext(c.t.Context(), "nice", "wrk", "--threads=1", "--connections=4", "--duration=1h", "--timeout=1m", url)
	wrk.Stdout, wrk.Stderr = &report, &report
	if err := wrk.Start(); err != nil {
		c.t.Fatal(err)
	}
	return func() string {
		if err := wrk.Process.Signal(os.Interrupt); err != nil {
			c.t.Error(err)
		}
		if err := wrk.Wait(); err != nil {
			c.t.Error(err)
		}
		return report.String()
	}
}

func (c *cluster) gatewaysOnOnePortHaveAnAddressEach() {
	for _, h := range []*testbed.Host{c.n1, c.n3} {
		c.Kubectl("expose deployment " + h.Name + " --port=80 --target-port=8080")
		c.Apply(strings.ReplaceAll(`{apiVersion: v1, kind: List, items: [
			{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: NAME},
				spec: {gatewayClassName: wake, listeners: [{name: web, port: 80, protocol: HTTP}]}},
			{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: NAME},
				spec: {parentRefs: [{name: NAME}], rules: [{backendRefs: [{name: NAME, port: 80}]}]}}]}`, "NAME", h.Name))
	}
	for _, h := range []*testbed.Host{c.n1, c.n3} {
		c.Kubectl("wait --for=condition=Programmed --timeout=100s gateway/" + h.Name)
		address := c.Kubectl("get gateway " + h.Name + " -o jsonpath={.status.addresses[*].value}")
		c.wantWithin(address, "192.0.2.20")
		c.awaitAnswer(isolate.Host, address, "Hello from "+h.Name)
		c.wantOnly(isolate.Host, address, h)
		inside := c.Kubectl("get service wake-gateway-" + h.Name + " -o jsonpath={.spec.clusterIP}")
		c.awaitAnswer(c.n2.Network(), inside, "Hello from "+h.Name)
		c.wantWithin(c.Kubectl("exec deployment/n2 -- /hello fetch http://"+inside), "Hello from "+h.Name)
	}
}
