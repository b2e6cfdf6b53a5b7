package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"wake/ops/isolate"
	"wake/ops/testbed"
)

func TestMain(m *testing.M) { isolate.Main(m) }

// cluster is one "wake up" and its data, for one test.
type cluster struct {
	*testbed.Client
	t *testing.T
	// outside is another machine on the node's network.
	outside isolate.Network

	server *exec.Cmd
	exited chan struct{}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newCluster prepares one that is not yet running.
func newCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{Client: testbed.NewClient(t), t: t, outside: isolate.Neighbour(t)}
	t.Cleanup(func() {
		if _, err := c.Try("", "down", "--data-dir", c.dataDir()); err != nil {
			t.Error(err)
		}
		if c.server != nil {
			c.signal(syscall.SIGKILL)
		}
		if log, _ := os.ReadFile(c.logPath()); t.Failed() {
			t.Logf("the server's log:\n%s", log)
		}
	})
	return c
}

// startCluster gives a running one, with a ready node that has the example's image.
func startCluster(t *testing.T) *cluster {
	t.Helper()
	c := newCluster(t)
	c.start()
	c.loadImage()
	return c
}

func (c *cluster) dataDir() string { return filepath.Join(c.Home, "data") }
func (c *cluster) logPath() string { return filepath.Join(c.Home, "log") }

func (c *cluster) upArguments(flags ...string) []string {
	return append([]string{
		"up", "--data-dir", c.dataDir(), "--kubeconfig", c.Kubeconfig, "--advertise-address", isolate.HostIP,
	}, flags...)
}

// start runs the server, and waits for its API.
func (c *cluster) start(flags ...string) {
	c.t.Helper()
	log, err := os.OpenFile(c.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(c.t, err)
	server, exited := c.Command(context.Background(), c.upArguments(flags...)...), make(chan struct{})
	server.Stdout, server.Stderr = log, log
	must(c.t, server.Start())
	must(c.t, log.Close())
	c.server, c.exited = server, exited
	go func() {
		_ = server.Wait()
		close(exited)
	}()
	c.await("default", "get serviceaccount default -o jsonpath={.metadata.name}")
}

func (c *cluster) loadImage() {
	c.t.Helper()
	archive, err := testbed.ImageArchive()
	must(c.t, err)
	c.await("True", `get nodes -o jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}`)
	_, err = c.Try(archive, "image", "import", "-")
	must(c.t, err)
}

// signal sends one to the server alone, and waits for it to end.
func (c *cluster) signal(signal syscall.Signal) {
	_ = c.server.Process.Signal(signal) // it may have ended already
	<-c.exited
}

// want checks what a kubectl command prints.
func (c *cluster) want(want, line string) {
	c.t.Helper()
	if err := c.Check(want, line); err != nil {
		c.t.Error(err)
	}
}

// await is Await, but gives up as soon as the server has stopped.
func (c *cluster) await(want, line string) {
	c.t.Helper()
	isolate.Await(c.t, func() error {
		select {
		case <-c.exited:
			c.t.Fatalf("the server has stopped: %v", c.server.ProcessState)
		default:
		}
		return c.Check(want, line)
	})
}
