package nodes

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"wake/ops/example"
	"wake/ops/isolate"
	"wake/ops/testbed"
)

// TestTheNetwork has firewalls that forward nothing of their own accord, and hosts that check each packet's way back.
func TestTheNetwork(t *testing.T) {
	c := newCluster(t)
	for _, h := range c.hosts() {
		h.Run("iptables -P FORWARD DROP")
		if err := h.Network().Do(func() error { return os.WriteFile("/proc/sys/net/ipv4/conf/all/rp_filter", []byte("1"), 0) }); err != nil {
			t.Fatal(err)
		}
	}
	pristine := networkOf(c.n2)
	c.start("--node-grace", "1m")
	c.deploy("")

	c.podsReachEachOther()
	c.wantWithin(c.n1.Run("ip route show proto 119"), "via "+c.n2.IP+" dev eth0", "dev wake-vxlan")
	c.fullPacketsCrossTheRouter()
	c.nodePortsAnswerEverywhere()
	c.aRolloutDropsNoRequest()
	c.routesAreKept()
	c.aDrainMovesPods()
	c.checkDecisions()

	c.n2.Run("wake down --data-dir " + c.n2.DataDir)
	c.want("after wake down", networkOf(c.n2), pristine)
	c.aDeletedNodeMovesToAFreeRange()
	c.Wake("node remove n3")
	c.awaitOn(c.n1, "ip link", "wake-vxlan", false)
}

func networkOf(h *testbed.Host) string {
	return h.Run("ip -4 -brief address") + h.Run("ip route") + h.Run("iptables -S") + h.Run("iptables -t nat -S")
}

func (c *cluster) awaitOn(h *testbed.Host, command, text string, present bool) {
	c.t.Helper()
	isolate.Await(c.t, func() error {
		if output := h.Run(command); strings.Contains(output, text) != present {
			return fmt.Errorf("waiting on %q, %s of %s prints:\n%s", text, command, h.Name, output)
		}
		return nil
	})
}

func (c *cluster) podsReachEachOther() {
	var fetches string
	for _, h := range c.hosts() {
		address := c.podOf(h, "status.podIP") + ":8080"
		fetches += " fetch http://" + address + "/peer --"
		for _, from := range c.hosts() {
			c.awaitAnswer(from.Network(), address, "Hello from "+h.Name)
		}
	}
	for _, h := range c.hosts() {
		seenAs := c.Kubectl("exec deployment/" + h.Name + " -- /hello" + fetches)
		c.want("the pod on "+h.Name+" is seen as", seenAs+"\n", strings.Repeat(c.podOf(h, "status.podIP")+"\n", 3))
	}
	c.want("the far pod's log", c.Kubectl("logs deployment/n3"), "listening on :8080")
}

func (c *cluster) fullPacketsCrossTheRouter() {
	c.Router.Run(c.t, "iptables -A FORWARD -m length --length 1500")
	c.want("a pod's MTU", c.Kubectl("exec deployment/n3 -- /hello cat /sys/class/net/eth0/mtu"), fmt.Sprint(testbed.MTU-50))
	long := "http://" + c.podOf(c.n3, "status.podIP") + ":8080/" + strings.Repeat("x", 100_000)
	c.wantWithin(c.Kubectl("exec deployment/n2 -- /hello fetch "+long), "Hello from n3")
	if counters := c.Router.Run(c.t, "iptables -S FORWARD -v"); strings.Contains(counters, "1500 -c 0 0") {
		c.t.Errorf("no packet filled the cable: %s", counters)
	}
	c.wantWithin(c.n3.Run("iptables -S WAKE-VXLAN-SENDERS"), c.n1.IP+"/32 -j ACCEPT", c.n2.IP+"/32 -j ACCEPT", "SENDERS -j DROP")
}

func (c *cluster) nodePortsAnswerEverywhere() {
	for _, h := range c.hosts() {
		for _, pod := range c.hosts() {
			c.awaitAnswer(isolate.Host, h.IP+nodePort, "Hello from "+pod.Name)
			c.awaitAnswer(h.Network(), clusterIP, "Hello from "+pod.Name)
		}
		c.wantOnly(h.Network(), "127.0.0.1"+nodePort, h)
	}
	const policies = `patch service web -p {"spec":{"externalTrafficPolicy":"%s","internalTrafficPolicy":"%[1]s"}}`
	c.Kubectl(fmt.Sprintf(policies, "Local"))
	for _, h := range c.hosts() {
		c.awaitAnswer(isolate.Host, h.IP+nodePort+"/peer", testbed.ClientIP)
		c.wantOnly(isolate.Host, h.IP+nodePort, h)
		c.wantOnly(h.Network(), clusterIP, h)
	}
	c.Kubectl(fmt.Sprintf(policies, "Cluster"))
}

// wantOnly checks that one host's pod answers every request.
func (c *cluster) wantOnly(from isolate.Network, address string, h *testbed.Host) {
	c.t.Helper()
	for range 20 {
		if answer, err := get(from, address, time.Minute); !strings.HasPrefix(answer, "Hello from "+h.Name) {
			c.t.Fatalf("%s answered %q (%v), want the pod on %s", address, answer, err, h.Name)
		}
	}
}

func (c *cluster) aRolloutDropsNoRequest() {
	ctx, stop := context.WithCancel(c.t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	for _, h := range c.hosts() {
		callers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
				if _, err := get(isolate.Host, h.IP+nodePort, time.Minute); err != nil {
					c.t.Errorf("a request through %s was lost: %v", h.Name, err)
					return
				}
			}
		})
	}
	old := c.Kubectl("get pods -o name")
	c.Kubectl("rollout restart deployments")
	c.Await("", "get --ignore-not-found -o name "+old)
	c.awaitServing("n1 n2 n3")
}

func (c *cluster) routesAreKept() {
	near, far := c.podOf(c.n1, "status.podIP")+":8080", c.podOf(c.n3, "status.podIP")+":8080"
	reachesBoth := func() {
		c.awaitAnswer(c.n2.Network(), near, "Hello")
		c.awaitAnswer(c.n2.Network(), far, "Hello")
	}
	c.n2.Stop(syscall.SIGKILL)
	reachesBoth()
	c.n2.Start()
	c.Kubectl("label node n1 wake/vxlan=true")
	c.awaitOn(c.n2, "ip route show proto 119", "eth0", false)
	reachesBoth()
	c.n2.Run("ip route flush proto 119")
	reachesBoth()
	c.Kubectl("label node n1 wake/vxlan-")
	c.awaitOn(c.n2, "ip route show proto 119", "eth0", true)
	reachesBoth()
}

func (c *cluster) aDrainMovesPods() {
	pod := c.podOf(c.n3, "metadata.name")
	c.Kubectl("cordon n2")
	c.Kubectl("drain n3 --dry-run=server")
	c.want("after a dry run", c.podOf(c.n3, "metadata.deletionTimestamp"), "")
	c.wantWithin(c.Kubectl("drain n3"), "pod/"+pod+" evicted")
	c.awaitServing("n1 n2 n1")
	c.wantWithin(c.Wake("log -o json pod/"+pod), `"subresource":"eviction"`, "EvictionByEvictionAPI")
}

func (c *cluster) aDeletedNodeMovesToAFreeRange() {
	const podCIDR = " -o jsonpath={.spec.podCIDR}"
	freed := c.Kubectl("get node n2" + podCIDR)
	c.Wake("node remove n2")
	c.Kubectl("delete node n3")
	c.Await(freed, "get node n3"+podCIDR)
	c.Kubectl("cordon n1")
	c.AwaitReady(c.n3, "True")
	c.Kubectl("run moved --image=" + example.Image)
	c.Kubectl("wait --for=condition=Ready --timeout=60s pod/moved")
	c.awaitAnswer(c.n1.Network(), c.Kubectl("get pod moved -o jsonpath={.status.podIP}")+":8080", "Hello from moved")
}
