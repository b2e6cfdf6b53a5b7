package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"wake/ops/example"
	"wake/ops/isolate"
	"wake/ops/testbed"
)

func TestMain(m *testing.M) { isolate.Main(m) }

// commandTimeout ends a command that hangs, so that the test fails with the server's log.
const commandTimeout = 2 * time.Minute

// cluster is one "wake up" and its data, for one test.
type cluster struct {
	t       *testing.T
	program string
	home    string
	// user, if set, runs every command in place of root.
	user *syscall.Credential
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
	program, err := testbed.Binary()
	must(t, err)
	home, err := os.MkdirTemp("", "")
	must(t, err)
	c := &cluster{t: t, program: program, home: home, outside: isolate.Neighbour(t)}
	t.Cleanup(func() {
		if _, err := c.try("", "down", "--data-dir", c.dataDir()); err != nil {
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

func (c *cluster) dataDir() string { return filepath.Join(c.home, "data") }
func (c *cluster) logPath() string { return filepath.Join(c.home, "log") }

func (c *cluster) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.program, args...)
	cmd.Dir, cmd.SysProcAttr = c.home, &syscall.SysProcAttr{Credential: c.user}
	// Wake must find iptables and runc with a PATH like cron's.
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return strings.HasSuffix(dir, "/sbin") })
	cmd.Env = append(os.Environ(), "HOME="+c.home, "KUBECONFIG="+filepath.Join(c.home, "kubeconfig"), "PATH="+strings.Join(path, ":"))
	return cmd
}

func (c *cluster) upArguments(flags ...string) []string {
	return append([]string{
		"up", "--data-dir", c.dataDir(), "--kubeconfig", filepath.Join(c.home, "kubeconfig"), "--advertise-address", isolate.HostIP,
	}, flags...)
}

// start runs the server, and waits for its API.
func (c *cluster) start(flags ...string) {
	c.t.Helper()
	log, err := os.OpenFile(c.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(c.t, err)
	server, exited := c.command(context.Background(), c.upArguments(flags...)...), make(chan struct{})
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
	_, err = c.try(archive, "image", "import", "-")
	must(c.t, err)
}

// signal sends one to the server alone, and waits for it to end.
func (c *cluster) signal(signal syscall.Signal) {
	_ = c.server.Process.Signal(signal) // it may have ended already
	<-c.exited
}

// try runs wake with that input. An error holds what it printed to standard error.
func (c *cluster) try(input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	cmd := c.command(ctx, args...)
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaint
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("wake %s: %w: %s", strings.Join(args, " "), err, &complaint)
	}
	return strings.TrimSpace(string(output)), err
}

// wake runs a command line, which is split at spaces, and must succeed.
func (c *cluster) wake(line string) string {
	c.t.Helper()
	output, err := c.try("", strings.Fields(line)...)
	must(c.t, err)
	return output
}

func (c *cluster) kubectl(line string) string {
	c.t.Helper()
	return c.wake("kubectl " + line)
}

// apply takes a manifest in which IMAGE stands for the example's.
func (c *cluster) apply(manifest string) {
	c.t.Helper()
	_, err := c.try(strings.ReplaceAll(manifest, "IMAGE", "'"+example.Image+"'"), "kubectl", "apply", "-f", "-")
	must(c.t, err)
}

// want checks what a kubectl command prints.
func (c *cluster) want(want, line string) {
	c.t.Helper()
	if got := c.kubectl(line); got != want {
		c.t.Errorf("kubectl %s printed %q, want %q", line, got, want)
	}
}

// await repeats a kubectl command until it prints that.
func (c *cluster) await(want, line string) {
	c.t.Helper()
	isolate.Await(c.t, func() error {
		select {
		case <-c.exited:
			c.t.Fatalf("the server has stopped: %v", c.server.ProcessState)
		default:
		}
		got, err := c.try("", strings.Fields("kubectl "+line)...)
		if err == nil && got != want {
			err = fmt.Errorf("kubectl %s printed %q, want %q", line, got, want)
		}
		return err
	})
}
