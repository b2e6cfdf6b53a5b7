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
	"sync"
	"time"

	"wake/ops/example"
	"wake/ops/isolate"
)

// commandTimeout ends a command that hangs, so that the test fails with the hosts' logs.
const commandTimeout = 2 * time.Minute

// Binary builds wake, unless WAKE_BINARY names one. It is in TMPDIR, where any user may run it, and which isolate removes.
var Binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(os.TempDir(), "wake")
	if built := os.Getenv("WAKE_BINARY"); built != "" {
		return path, run("install", built, path)
	}
	return path, Build(path)
})

// Build compiles wake to a path, with further flags for "go build".
func Build(path string, flags ...string) error {
	return run("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", path}, flags, []string{"wake/cmd/wake"})...)
}

func run(program string, args ...string) error {
	if output, err := exec.CommandContext(context.Background(), program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %v: %w: %s", program, args, err, output)
	}
	return nil
}

// ImageArchive is the content of an archive with the example's image.
var ImageArchive = sync.OnceValues(func() (string, error) {
	var archive bytes.Buffer
	err := example.WriteArchive(context.Background(), &archive)
	return archive.String(), err
})

func (s *Site) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.Program, args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "HOME="+s.dir, "KUBECONFIG="+s.Kubeconfig)
	return cmd
}

// Try runs wake as a client, with that input. An error holds what it printed to standard error.
func (s *Site) Try(input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	cmd := s.command(ctx, args...)
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaint
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("wake %s: %w: %s", strings.Join(args, " "), err, &complaint)
	}
	return strings.TrimSpace(string(output)), err
}

// Wake runs a command line, which is split at spaces, and must succeed.
func (s *Site) Wake(line string) string {
	s.t.Helper()
	output, err := s.Try("", strings.Fields(line)...)
	must(s.t, err)
	return output
}

// Kubectl is Wake for the built-in kubectl.
func (s *Site) Kubectl(line string) string {
	s.t.Helper()
	return s.Wake("kubectl " + line)
}

// Apply takes a manifest in which IMAGE stands for the example's.
func (s *Site) Apply(manifest string) {
	s.t.Helper()
	_, err := s.Try(strings.ReplaceAll(manifest, "IMAGE", "'"+example.Image+"'"), "kubectl", "apply", "-f", "-")
	must(s.t, err)
}

// Await repeats a kubectl command until it prints that.
func (s *Site) Await(want, line string) {
	s.t.Helper()
	isolate.Await(s.t, func() error {
		got, err := s.Try("", strings.Fields("kubectl "+line)...)
		if err == nil && got != want {
			err = fmt.Errorf("kubectl %s printed %q, want %q", line, got, want)
		}
		return err
	})
}

// AwaitReady waits until a host's Node has that status in its Ready condition.
func (s *Site) AwaitReady(h *Host, status string) {
	s.t.Helper()
	s.Await(status, "get node "+h.Name+` -o jsonpath={.status.conditions[?(@.type=="Ready")].status}`)
}

// AwaitNodes waits until every host is a ready node, and gives each the example's image.
func (s *Site) AwaitNodes() {
	s.t.Helper()
	archive, err := ImageArchive()
	must(s.t, err)
	for _, h := range s.hosts {
		s.AwaitReady(h, "True")
		_, err := s.Try(archive, "image", "import", "-", "--node", h.Name)
		must(s.t, err)
	}
}
