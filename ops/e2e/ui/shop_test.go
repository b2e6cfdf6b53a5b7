package ui

import (
	"bufio"
	"context"
	_ "embed"
	"os"
	"strings"
	"syscall"
	"testing"

	"wake/ops/example"
	"wake/ops/isolate"
	"wake/ops/testbed"
	"wake/ops/ui/browser"
)

func TestMain(m *testing.M) { isolate.Main(m) }

//go:embed shop.yaml
var manifest string

// markup would leave an element with that id, if it were ever parsed.
const markup = `</script><img id=injected src=x onerror=alert(1)>`

// shop is a cluster with a past.
type shop struct {
	*testbed.Site
	server *testbed.Host
	// deleted is the pod that dave deleted.
	deleted string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newShop(t *testing.T) *shop {
	s := &shop{Site: testbed.New(t)}
	s.server = s.Host("n1", testbed.Near)
	s.server.Up()
	s.AwaitNodes()
	return s
}

func (s *shop) as(t *testing.T, user, input string, args ...string) {
	t.Helper()
	_, err := s.Try(input, append([]string{"kubectl", "--as", user, "--as-group", "system:masters", "-n", "shop"}, args...)...)
	must(t, err)
}

// live has alice open the shop, bob roll web out, dave delete a pod, and carol break checkout, with a pause before each.
func (s *shop) live(t *testing.T, pause func()) {
	s.as(t, "alice", strings.ReplaceAll(manifest, "IMAGE", example.Image), "apply", "-f", "-")
	s.Kubectl("-n shop rollout status deployment/web")
	s.Kubectl("-n shop rollout status deployment/checkout")

	pause()
	s.as(t, "bob", "", "set", "env", "deployment/web", "GREETING=hello")
	s.Kubectl("-n shop rollout status deployment/web")
	s.Await("", "-n shop get pods -o jsonpath={.items[*].metadata.deletionTimestamp}")
	s.Await("true true", "-n shop get endpointslices -l kubernetes.io/service-name=web -o jsonpath={.items[*].endpoints[*].conditions.ready}")

	s.deleted = s.Kubectl("-n shop get pods -l app=web -o jsonpath={.items[0].metadata.name}")
	pause()
	s.as(t, "dave", "", "delete", "pod", s.deleted)
	s.Await("2", "-n shop get deployment/web -o jsonpath={.status.readyReplicas}")

	pause()
	s.as(t, "carol", "", "set", "image", "deployment/checkout", "main=wake.local/hello:typo")
	s.Await("ErrImageNeverPull", "-n shop get pods -l app=checkout -o jsonpath={.items[*].status.containerStatuses[0].state.waiting.reason}")
}

// lastBy is the sequence of a user's latest request.
func (s *shop) lastBy(user string) string {
	lines := strings.Split(strings.TrimSpace(s.Wake("log -A --actor "+user)), "\n")
	return strings.Fields(lines[len(lines)-1])[0]
}

// page is a browser that a `wake ui` has let in.
type page struct {
	*browser.Tab
	origin string
	stop   func()
}

// serve runs `wake ui` with those flags, and opens the URL that it prints.
func (s *shop) serve(t *testing.T, tab *browser.Tab, flags ...string) *page {
	t.Helper()
	cmd := s.Command(context.Background(), append([]string{"ui"}, flags...)...)
	output, writer, err := os.Pipe()
	must(t, err)
	cmd.Stdout = writer
	must(t, cmd.Start())
	must(t, writer.Close())
	stop := func() {
		_ = cmd.Process.Signal(syscall.SIGINT) // it may have been stopped already
		_ = cmd.Wait()
		_ = output.Close()
	}
	t.Cleanup(stop)
	url, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	tab.Visit(strings.TrimSpace(url))
	origin, _, _ := strings.Cut(url, "?")
	return &page{tab, origin, stop}
}

func (p *page) open(view string) { p.Visit(p.origin + "#/" + view) }
