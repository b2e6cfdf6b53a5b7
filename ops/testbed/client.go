package testbed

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
)

// commandTimeout ends a command that hangs, so that the test fails with the hosts' logs.
const commandTimeout = 2 * time.Minute

// Client runs the real binary as a user would, from a home directory of its own.
type Client struct {
	// Program is the wake that is run: Binary, unless a test names another.
	Program string
	// Home holds Kubeconfig, which "wake up" is to write.
	Home, Kubeconfig string
	// User, if set, runs every command in place of root.
	User *syscall.Credential

	t testing.TB
}

// NewClient makes one for a test, and removes its home afterwards.
func NewClient(t testing.TB) *Client {
	t.Helper()
	program, err := Binary()
	must(t, err)
	home, err := os.MkdirTemp("", "") // not t.TempDir, whose parent is closed to another User
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(home)) })
	return &Client{Program: program, Home: home, Kubeconfig: filepath.Join(home, "kubeconfig"), t: t}
}

// Command prepares wake with those arguments.
func (c *Client) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.Program, args...)
	cmd.Dir, cmd.SysProcAttr = c.Home, &syscall.SysProcAttr{Credential: c.User}
	// Wake must find iptables and runc with a PATH like cron's.
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return strings.HasSuffix(dir, "/sbin") })
	cmd.Env = append(os.Environ(), "HOME="+c.Home, "KUBECONFIG="+c.Kubeconfig, "PATH="+strings.Join(path, ":"))
	return cmd
}

// Try runs wake as a client, with that input. An error holds what it printed to standard error.
func (c *Client) Try(input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	cmd := c.Command(ctx, args...)
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaint
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("wake %s: %w: %s", strings.Join(args, " "), err, &complaint)
	}
	return strings.TrimSpace(string(output)), err
}

// Wake runs a command line, which is split at spaces, and must succeed.
func (c *Client) Wake(line string) string {
	c.t.Helper()
	output, err := c.Try("", strings.Fields(line)...)
	must(c.t, err)
	return output
}

// Kubectl is Wake for the built-in kubectl.
func (c *Client) Kubectl(line string) string {
	c.t.Helper()
	return c.Wake("kubectl " + line)
}

// Apply takes a manifest in which IMAGE stands for the example's.
func (c *Client) Apply(manifest string) {
	c.t.Helper()
	_, err := c.Try(strings.ReplaceAll(manifest, "IMAGE", "'"+example.Image+"'"), "kubectl", "apply", "-f", "-")
	must(c.t, err)
}

// Check runs a kubectl command, and fails unless it prints that.
func (c *Client) Check(want, line string) error {
	got, err := c.Try("", strings.Fields("kubectl "+line)...)
	if err == nil && got != want {
		err = fmt.Errorf("kubectl %s printed %q, want %q", line, got, want)
	}
	return err
}

// Await repeats a Check until it passes.
func (c *Client) Await(want, line string) {
	c.t.Helper()
	isolate.Await(c.t, func() error { return c.Check(want, line) })
}
