package nodes

import (
	"fmt"
	"os"
	"regexp"
	"syscall"
	"testing"
	"time"

	"wake/ops/isolate"
	"wake/ops/testbed"
)

// TestNetworkPolicies guards the pod on n2, which n1 reaches by a direct route and n3 through VXLAN.
func TestNetworkPolicies(t *testing.T) {
	c := newCluster(t)
	isolation := func() string { return c.n2.Run("iptables -t mangle -S") + c.n2.Run("iptables -t nat -S") }
	pristine := isolation()
	c.start("--node-grace", "1m")
	c.deploy("")
	c.Apply(`{apiVersion: v1, kind: Service, metadata: {name: guarded}, spec: {type: NodePort, selector: {home: n2},
		ports: [{port: 80, targetPort: 8080, nodePort: 30081}]}}`)
	guarded := c.podOf(c.n2, "status.podIP") + ":8080"

	c.guard(`ingress: [{from: [{podSelector: {matchLabels: {home: n3}}}], ports: [{port: 8080}]}]`)
	c.awaitCall(c.n1, "guarded", false)
	c.awaitCall(c.n3, guarded, true)
	c.awaitCall(c.n3, "guarded", true)
	c.awaitAnswer(c.n2.Network(), guarded, "Hello from n2")
	c.wantWithin(c.Wake("why service/guarded --from "+c.podOf(c.n1, "metadata.name")), "BROKEN", "created networkpolicy/guard")
	c.onlyTheProxyGetsInFromOutside(guarded)

	c.n2.Stop(syscall.SIGKILL)
	c.wantDropped(c.n1.Network(), guarded)
	c.n2.Start()
	c.Kubectl("label namespace default team=a")
	c.guard(fmt.Sprintf(`ingress: [{from: [{namespaceSelector: {matchLabels: {team: a}}, podSelector: {matchLabels: {home: n1}}},
		{ipBlock: {cidr: %s/32}}, {ipBlock: {cidr: %s/32}}]}]`, testbed.ClientIP, c.n3.IP))
	c.awaitCall(c.n1, guarded, true)
	c.awaitCall(c.n3, guarded, false)
	c.awaitAnswer(isolate.Host, c.n2.IP+":30081", "Hello from n2")
	c.awaitAnswer(isolate.Host, c.n3.IP+":30081", "Hello from n2")
	c.wantDropped(isolate.Host, c.n1.IP+":30081")

	c.egressIsJudgedAtTheEndpoint()
	c.n2.Run("wake down --data-dir " + c.n2.DataDir)
	c.want("after wake down", isolation(), pristine)
}

func (c *cluster) guard(rules string) {
	c.Apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: guard}, spec: {podSelector: {matchLabels: {home: n2}}, ` + rules + `}}`)
}

func (c *cluster) onlyTheProxyGetsInFromOutside(guarded string) {
	c.Apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: guarded}, spec: {defaultBackend: {service: {name: guarded, port: {number: 80}}}}}`)
	for _, h := range c.hosts() {
		c.awaitAnswer(isolate.Host, h.IP+":80", "Hello from n2")
		c.wantDropped(isolate.Host, h.IP+":30081")
	}
	c.wantDropped(c.n3.Network(), guarded)
}

func (c *cluster) egressIsJudgedAtTheEndpoint() {
	const toN3 = `{to: [{podSelector: {matchLabels: {home: n3}}}]}`
	c.Apply(`{apiVersion: v1, kind: Service, metadata: {name: far}, spec: {selector: {home: n3}, ports: [{port: 80, targetPort: 8080}]}}`)
	c.guard(`policyTypes: [Egress], egress: [` + toN3 + `]`)
	c.awaitCall(c.n2, c.podOf(c.n1, "status.podIP")+":8080", false)
	c.awaitCall(c.n2, c.Kubectl("get service far -o jsonpath={.spec.clusterIP}"), true)
	c.awaitCall(c.n2, "far", false)
	c.guard(`policyTypes: [Egress], egress: [` + toN3 + `, {ports: [{port: 53, protocol: UDP}], to: [{podSelector: {matchLabels: {k8s-app: kube-dns}},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}]}]`)
	c.awaitCall(c.n2, "far", true)
}

// awaitCall waits until a request from a host's pod is answered, or until one times out.
func (c *cluster) awaitCall(from *testbed.Host, address string, answered bool) {
	c.t.Helper()
	want := regexp.MustCompile(map[bool]string{true: "Hello from", false: "deadline exceeded|i/o timeout"}[answered])
	isolate.Await(c.t, func() error {
		output, err := c.Try("", "kubectl", "exec", "deployment/"+from.Name, "--", "/hello", "fetch", "http://"+address)
		if got := fmt.Sprint(output, err); !want.MatchString(got) {
			return fmt.Errorf("the pod on %s called %s, and got %s; want %q", from.Name, address, got, want)
		}
		return nil
	})
}

func (c *cluster) wantDropped(from isolate.Network, address string) {
	c.t.Helper()
	if answer, err := get(from, address, 300*time.Millisecond); !os.IsTimeout(err) {
		c.t.Errorf("%s answered %q (%v), want a timeout", address, answer, err)
	}
}
