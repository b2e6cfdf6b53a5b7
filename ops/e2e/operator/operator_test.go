package operator

import (
	"bytes"
	"context"
	"debug/buildinfo"
	_ "embed"
	"encoding/base64"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	"k8s.io/client-go/util/cert"

	"wake/ops/example"
	"wake/ops/isolate"
	"wake/ops/testbed"
)

func TestMain(m *testing.M) { isolate.Main(m) }

//go:embed operator.yaml
var manifest string

var image = sync.OnceValues(func() (string, error) {
	var archive bytes.Buffer
	err := example.WriteOperatorArchive(context.Background(), &archive)
	return archive.String(), err
})

const processes = "get pods -n greeter -o jsonpath={.items[*].status.containerStatuses[*].containerID}"

func TestAnOperatorCarriesOnAcrossARestart(t *testing.T) {
	c := cluster{testbed.New(t), t}
	server := c.Host("n1", testbed.Near)
	server.Up()
	c.install(server)
	c.greet("ada")
	c.wantRefusal()
	leader, running := c.leader(), c.Kubectl(processes)
	c.Await(leader, "get greeting ada -o jsonpath={.status.by}")

	// Its informers tell it of what it owns.
	c.Kubectl("delete configmap ada")
	c.Await("Hello, ada", "get configmap ada -o jsonpath={.data.text}")

	server.Stop(syscall.SIGKILL)
	server.Start()
	c.Await("Hello, ada", "get greeting ada -o jsonpath={.status.said}")
	c.greet("bob")
	c.wantRefusal()
	c.Kubectl(`patch greeting ada --type=merge -p {"spec":{"word":"Welcome"}}`)
	c.Await("Welcome, ada", "get configmap ada -o jsonpath={.data.text}")
	c.Await(leader, "get greeting bob -o jsonpath={.status.by}")
	if now := c.Kubectl(processes); now != running {
		t.Errorf("the operator's containers are %s, and were %s", now, running)
	}

	// The other replica takes over, and does what the finalizer waits for.
	c.Kubectl("delete pod -n greeter " + leader)
	c.Kubectl("delete greeting ada")
	c.Await("configmap/ada-farewell\nconfigmap/bob\nconfigmap/kube-root-ca.crt", "get configmaps -o name")

	if why := c.Wake("why greeting/bob"); !strings.Contains(why, "default.greetings.example.com") {
		t.Errorf("why does not name the webhook that gave the greeting its word:\n%s", why)
	}
	c.Wake("replay --check")
}

func TestAServerReachesAWebhookOnANodeBeyondARouter(t *testing.T) {
	for name, hasAgent := range map[string]bool{"by its own route": true, "through that node's agent": false} {
		t.Run(name, func(t *testing.T) {
			c := cluster{testbed.New(t), t}
			server, node := c.Host("n1", testbed.Near), c.Host("n2", testbed.Far)
			if server.Up(fmt.Sprint("--no-agent=", !hasAgent)); hasAgent {
				c.AwaitReady(server, "True")
				c.Kubectl("cordon n1")
			}
			node.Join(server, "agent")
			c.install(node)
			c.greet("ada")
			c.wantRefusal()
		})
	}
}

func TestWakeItselfDoesNotLinkControllerRuntime(t *testing.T) {
	binary, err := testbed.Binary()
	must(t, err)
	info, err := buildinfo.ReadFile(binary)
	must(t, err)
	for _, module := range info.Deps {
		if module.Path == "sigs.k8s.io/controller-runtime" {
			t.Errorf("wake links %s", module.Path)
		}
	}
}

type cluster struct {
	*testbed.Site
	t *testing.T
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// install deploys the operator on the only node that takes pods.
func (c cluster) install(node *testbed.Host) {
	c.t.Helper()
	archive, err := image()
	must(c.t, err)
	c.AwaitReady(node, "True")
	_, err = c.Try(archive, "image", "import", "--node", node.Name, "-")
	must(c.t, err)

	certificate, key, err := cert.GenerateSelfSignedCertKey("webhooks.greeter.svc", nil, nil)
	must(c.t, err)
	encode := base64.StdEncoding.EncodeToString
	_, err = c.Try(strings.NewReplacer("$CERTIFICATE", encode(certificate), "$KEY", encode(key)).Replace(manifest), "kubectl", "apply", "-f", "-")
	must(c.t, err)
	c.Await("true true", "get endpointslices -n greeter -o jsonpath={.items[*].endpoints[*].conditions.ready}")
}

func (c cluster) create(whom string) error {
	greeting := fmt.Sprintf("{apiVersion: example.com/v1, kind: Greeting, metadata: {name: %s}, spec: {whom: %[1]s}}", whom)
	_, err := c.Try("---\n"+greeting, "kubectl", "create", "-f", "-")
	return err
}

// greet makes a Greeting that only the mutating webhook makes valid, and waits for the controller to act on it.
func (c cluster) greet(whom string) {
	c.t.Helper()
	must(c.t, c.create(whom))
	c.Await("Hello, "+whom, "get greeting "+whom+" -o jsonpath={.status.said}")
}

func (c cluster) wantRefusal() {
	c.t.Helper()
	const want = `admission webhook "validate.greetings.example.com" denied the request: greet somebody`
	if err := c.create("nobody"); err == nil || !strings.Contains(err.Error(), want) {
		c.t.Errorf("got %v, want %s", err, want)
	}
}

// leader is the pod that holds the operator's Lease.
func (c cluster) leader() string {
	c.t.Helper()
	pod, _, _ := strings.Cut(c.Kubectl("get lease greeter -n greeter -o jsonpath={.spec.holderIdentity}"), "_")
	return pod
}
