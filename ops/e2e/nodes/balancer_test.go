package nodes

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"wake/ops/isolate"
	"wake/ops/testbed"
)

const (
	poolAddress = string(testbed.Near) + ".240"
	// longMemory keeps a client from asking again by itself, so that only an announcement tells it of a move.
	longMemory = "ip ntable change name arp_cache dev eth0 base_reachable 3600000"
)

// balance makes or edits a LoadBalancer Service of the pods that deploy makes.
func (c *cluster) balance(name string, port int, fields string) {
	c.t.Helper()
	c.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: LoadBalancer, ports: [{port: %d, targetPort: 8080}], %s}}`, name, port, fields))
}

func (c *cluster) awaitCondition(service, condition, message string) {
	c.t.Helper()
	c.Await(message, fmt.Sprintf(`get service %s -o jsonpath={.status.conditions[?(@.type=="wake/%s")].message}`, service, condition))
}

// awaitHolder waits until a host is chosen for the pool's address, and the client reaches the Service through it.
func (c *cluster) awaitHolder(h *testbed.Host) {
	c.t.Helper()
	c.awaitCondition("site", "Announced", h.Name)
	mac := strings.Fields(h.Network().Run(c.t, "ip -brief link show eth0"))[2]
	c.awaitAnswer(isolate.Host, poolAddress, "Hello")
	isolate.Await(c.t, func() error {
		if known := isolate.Host.Run(c.t, "ip neighbour show "+poolAddress); !strings.Contains(known, mac) {
			return fmt.Errorf("the client has %q, want %s of %s", known, mac, h.Name)
		}
		return nil
	})
}

func TestAnAddressOfThePoolIsTakenOver(t *testing.T) {
	site := testbed.New(t)
	c := &cluster{site, t, site.Host("n1", testbed.Far), site.Host("n2", testbed.Near), site.Host("n3", testbed.Near)}
	c.start("--node-grace", "5s", "--load-balancer-pool", poolAddress)
	c.deploy("")
	c.Kubectl("cordon n3")
	c.balance("site", 80, "selector: {app: web}")
	isolate.Host.Run(t, longMemory)
	c.awaitHolder(c.n2)
	c.balance("late", 80, "selector: {app: web}")
	c.awaitCondition("late", "LoadBalancerReady", "every address of the pool "+poolAddress+" is in use")
	c.wantWithin(c.Wake("why service/late"), "it has no address, since every address")
	c.Kubectl("uncordon n3")

	t.Log("the holder is cut off, and comes back")
	c.n2.Cut()
	c.awaitHolder(c.n3)
	c.n2.Heal()
	c.AwaitReady(c.n2, "True")
	isolate.Host.Run(t, "ip neighbour flush "+poolAddress)
	c.awaitHolder(c.n3)

	t.Log("under the policy Local, the address goes to the pod, which sees who calls")
	c.balance("site", 80, "selector: {home: n2}, externalTrafficPolicy: Local, loadBalancerSourceRanges: ["+testbed.ClientIP+"/32]")
	c.awaitHolder(c.n2)
	c.awaitAnswer(isolate.Host, poolAddress+"/peer", testbed.ClientIP)
	c.Router.WantSilence(t, poolAddress+":80")

	t.Log("the holder loses power")
	c.balance("site", 80, "selector: {app: web}")
	c.awaitAnswer(c.Router, poolAddress, "Hello")
	c.n2.PowerOff()
	c.awaitHolder(c.n3)
	c.wantWithin(c.Wake("log service/site"), "node n3 announces "+poolAddress+", since node n2 is not ready")
	c.checkDecisions()

	t.Log("the server is gone, and a client that is new still finds the address")
	c.n1.Stop(syscall.SIGKILL)
	isolate.Await(t, func() error {
		if !strings.Contains(c.n3.Log(), "cut off from the server") {
			return fmt.Errorf("%s has not noticed", c.n3.Name)
		}
		return nil
	})
	isolate.Host.Run(t, "ip neighbour flush "+poolAddress)
	c.awaitAnswer(isolate.Host, poolAddress, "Hello")
}

func TestALoadBalancerAtTheNodesAddresses(t *testing.T) {
	c := newCluster(t)
	c.start()
	c.deploy("")
	c.n2.Network().Serve(t, "sshd", ":22")
	c.balance("git", 22, "selector: {app: web}")
	c.Await("22/TCP", `get node n2 -o jsonpath={.metadata.annotations.wake/busy-ports}`)
	c.Await(c.n1.IP+" "+c.n3.IP, "get service git -o jsonpath={.status.loadBalancer.ingress[*].ip}")
	for _, h := range []*testbed.Host{c.n1, c.n3} {
		c.awaitAnswer(isolate.Host, h.IP+":22", "Hello")
		h.Network().WantReply(t, "tcp", c.n2.IP+":22", "sshd", h.IP)
	}
	isolate.Host.WantReply(t, "tcp", c.n2.IP+":22", "sshd", testbed.ClientIP)

	c.balance("api", 6443, "selector: {app: web}")
	c.awaitCondition("api", "LoadBalancerReady", "port 6443/TCP is taken by Wake's own --port")
	c.wantWithin(c.Kubectl("describe service api"), "Warning", "PortTaken")
	c.checkDecisions()
}
