package nodes

import (
	"syscall"
	"testing"
	"time"

	"wake/ops/isolate"
)

const hasty = `tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 0}]`

func TestLosingNodes(t *testing.T) {
	const grace = 5 * time.Second
	c := newCluster(t)
	c.start("--node-grace", grace.String())
	c.deploy(hasty)
	pods := c.Kubectl("get pods -o name")

	t.Log("the server is paused for longer than the grace, and then restarted")
	c.n1.Signal(syscall.SIGSTOP)
	time.Sleep(grace + time.Second)
	c.n1.Signal(syscall.SIGCONT)
	c.Kubectl("get nodes")
	c.n1.Stop(syscall.SIGKILL)
	c.n1.Start()
	c.awaitServing("n1 n2 n3")

	t.Log("most nodes are cut off")
	address := c.podOf(c.n3, "status.podIP") + ":8080"
	c.n2.Cut()
	c.n3.Cut()
	c.awaitServing("n1")
	c.Await("EvictionsHeld", "get events --field-selector involvedObject.name=n3,reason=EvictionsHeld -o jsonpath={.items[0].reason}")
	c.wantOnly(isolate.Host, c.n1.IP+nodePort, c.n1)

	t.Log("one of them restarts its pod, and still routes to it")
	c.n3.Kill("hello")
	c.awaitAnswer(c.n3.Network(), address, "Hello from n3")
	c.awaitAnswer(c.n3.Network(), clusterIP, "Hello from n3")
	c.n2.Heal()
	c.n3.Heal()
	c.awaitServing("n1 n2 n3")
	c.want("the pods", c.Kubectl("get pods -o name"), pods)
	c.want("the restarts", c.podOf(c.n3, "status.containerStatuses[0].restartCount"), "1")

	t.Log("one node loses power")
	lost := c.podOf(c.n3, "metadata.name")
	c.Kubectl("cordon n2")
	c.n3.PowerOff()
	c.AwaitReady(c.n3, "Unknown")
	c.awaitServing("n1 n2 n1")
	replacement := c.Kubectl("get pods -l home=n3 --field-selector spec.nodeName=n1 -o name")
	c.wantWithin(c.Wake("why "+replacement), "node n3 is lost: it has sent no heartbeat", lost)

	c.n3.PowerOn()
	c.Await("", "get pod --ignore-not-found -o name "+lost)
	c.Await("", "get node n3 -o jsonpath={.spec.taints}")
	c.awaitAnswer(isolate.Host, c.n3.IP+nodePort, "Hello from n2")
	c.checkDecisions()
}
