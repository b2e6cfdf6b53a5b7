package containers

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/opencontainers/runtime-spec/specs-go"

	"wake/agent/images"
	"wake/ops/example"
	"wake/ops/isolate"
)

func TestMain(m *testing.M) { isolate.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var archive = sync.OnceValues(func() ([]byte, error) {
	var built bytes.Buffer
	err := example.WriteArchive(context.Background(), &built)
	return built.Bytes(), err
})

// fixture is a containerd that has the example image.
type fixture struct {
	*Runtime
	t     *testing.T
	image containerd.Image
}

func newFixture(t *testing.T) *fixture { return newFixtureIn(t, t.TempDir(), "") }

func newFixtureIn(t *testing.T, dir, address string) *fixture {
	runDir, err := os.MkdirTemp("/run", "")
	must(t, err)
	f := &fixture{t: t}
	f.Runtime, err = Open(t.Context(), Config{Dir: dir, RunDir: runDir, Address: address})
	must(t, err)
	t.Cleanup(func() {
		found, err := f.List(context.Background())
		for _, c := range found {
			err = errors.Join(err, c.Remove(context.Background()))
		}
		must(t, errors.Join(err, f.Close(), RemoveCgroups()))
	})
	content, err := archive()
	must(t, err)
	store := images.New(f.client, images.Config{Snapshotter: f.Snapshotter()})
	_, err = store.Import(t.Context(), bytes.NewReader(content))
	must(t, err)
	f.image, err = store.Find(t.Context(), example.Image)
	must(t, err)
	return f
}

func (f *fixture) request(container string) Request {
	pod := parsePod(f.t, "{metadata: {name: web, uid: u}, spec: {containers: [{name: app, "+container+"}]}}")
	return Request{Pod: pod, Container: &pod.Spec.Containers[0], Image: f.image, Namespaces: []specs.LinuxNamespace{{Type: specs.PIDNamespace}}}
}

func (f *fixture) start(request Request) *Container {
	c, err := f.Create(f.t.Context(), request)
	must(f.t, err)
	must(f.t, c.Start(f.t.Context()))
	return c
}

// command is the image's program with arguments, since Exec takes no entrypoint.
func (f *fixture) command(args ...string) []string {
	spec, err := f.image.Spec(f.t.Context())
	must(f.t, err)
	return append(spec.Config.Entrypoint, args...)
}

func TestAContainerGivesItsOutputAndExitCodeAndLeavesNothing(t *testing.T) {
	f := newFixture(t)
	c := f.start(f.request(`args: [echo, out, --, exit, "3", err]`))
	var stdout, stderr strings.Builder
	exit, err := c.Wait(t.Context(), &stdout, &stderr)
	if err != nil || exit.Code != 3 || exit.OutOfMemory || stdout.String() != "out\n" || stderr.String() != "err\n" {
		t.Errorf("got %+v, %v, %q and %q", exit, err, &stdout, &stderr)
	}
	must(t, c.Remove(t.Context()))

	_, err = f.Create(t.Context(), f.request(`command: [absent]`))
	if _, ok := errors.AsType[StartError](err); !ok {
		t.Errorf("an absent program gives %v", err)
	}
	left, _ := os.ReadDir(f.runDir(""))
	if found, err := f.List(t.Context()); err != nil || len(found) > 0 || len(left) > 0 {
		t.Errorf("left behind: %v, %v, %v", found, left, err)
	}
}

func (f *fixture) checkRuns() {
	var stdout strings.Builder
	if _, err := f.start(f.request(`args: [echo, hello]`)).Wait(f.t.Context(), &stdout, io.Discard); err != nil || stdout.String() != "hello\n" {
		f.t.Errorf("the container printed %q, %v", &stdout, err)
	}
}

func TestAnExistingContainerdCanBeUsed(t *testing.T) {
	newFixtureIn(t, t.TempDir(), newFixture(t).daemon.address).checkRuns()
}

func TestImagesAreCopiedWhereTheDataIsOnAnOverlay(t *testing.T) {
	dir, layers := t.TempDir(), t.TempDir()
	must(t, syscall.Mount("tmpfs", layers, "tmpfs", 0, ""))
	t.Cleanup(func() {
		must(t, errors.Join(syscall.Unmount(dir, syscall.MNT_DETACH), syscall.Unmount(layers, syscall.MNT_DETACH)))
	})
	for _, name := range []string{"lower", "upper", "work"} {
		must(t, os.Mkdir(filepath.Join(layers, name), 0o700))
	}
	must(t, syscall.Mount("overlay", dir, "overlay", 0, fmt.Sprintf("lowerdir=%[1]s/lower,upperdir=%[1]s/upper,workdir=%[1]s/work", layers)))
	f := newFixtureIn(t, dir, "")
	if f.Snapshotter() != "native" {
		t.Errorf("the snapshotter is %s", f.Snapshotter())
	}
	f.checkRuns()
}

func TestGoingOverTheMemoryLimitIsReported(t *testing.T) {
	f := newFixture(t)
	c := f.start(f.request(`args: [sleep], resources: {limits: {memory: 32Mi}}`))
	// The kernel charges a file in memory to the cgroup of whoever fills it, and cannot reclaim it.
	big := slices.Repeat([]string{strings.Repeat("x", 100<<10)}, 10)
	for i := range 60 {
		code, err := c.Exec(t.Context(), f.command(append([]string{"write", fmt.Sprint("/dev/shm/", i)}, big...)...), Streams{})
		if err != nil || code != 0 {
			break
		}
	}
	must(t, c.Kill(t.Context()))
	if exit, err := c.Wait(t.Context(), io.Discard, io.Discard); err != nil || !exit.OutOfMemory {
		t.Errorf("got %+v, %v", exit, err)
	}
}

func TestExecCarriesStreamsAndIsKilledWithItsContext(t *testing.T) {
	f := newFixture(t)
	c := f.start(f.request(`args: [sleep]`))
	input := strings.Repeat("0123456789", 300_000)
	var stdout strings.Builder
	code, err := c.Exec(t.Context(), f.command("cat", "--", "exit", "7"), Streams{Stdin: strings.NewReader(input), Stdout: &stdout})
	if err != nil || code != 7 || stdout.String() != input {
		t.Errorf("got code %d, %v, and %d bytes", code, err, stdout.Len())
	}

	gone, broken := io.Pipe()
	must(t, gone.Close())
	if _, err := c.Exec(t.Context(), f.command("echo", "hello", "--", "sleep"), Streams{Stdout: broken}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("with a client that has gone, got %v", err)
	}
	hierarchy := filepath.Join(cgroupRoot, "memory")
	if f.host.unified {
		hierarchy = cgroupRoot
	}
	if pids, err := os.ReadFile(filepath.Join(hierarchy, Namespace, c.ID, "cgroup.procs")); err != nil || len(bytes.Fields(pids)) != 1 {
		t.Errorf("the container has processes %q, %v", pids, err)
	}
}

func TestAttachEndsTheInputOfAStdinOnceContainer(t *testing.T) {
	f := newFixture(t)
	c := f.start(f.request(`args: [cat], stdin: true, stdinOnce: true`))
	var waiting sync.WaitGroup
	defer waiting.Wait()
	waiting.Go(func() { _, _ = c.Wait(t.Context(), io.Discard, io.Discard) })
	var stdout strings.Builder
	if err := c.Attach(t.Context(), Streams{Stdin: strings.NewReader("hello"), Stdout: &stdout}); err != nil || stdout.String() != "hello" {
		t.Errorf("got %q, %v", &stdout, err)
	}
}

func TestAContainerOutlivesTheAgentAndContainerd(t *testing.T) {
	f := newFixture(t)
	running := f.start(f.request(`args: [echo, meanwhile, --, sleep]`))
	_, err := f.Create(t.Context(), f.request(`args: [sleep]`))
	must(t, err)
	running.pipes.close()
	must(t, f.Close())
	f.Runtime, err = Open(t.Context(), f.config)
	must(t, err)

	found, err := f.List(t.Context())
	if err != nil || len(found) != 2 || found[0].Started == found[1].Started {
		t.Fatalf("found %+v, %v", found, err)
	}
	adopted := found[0]
	if !adopted.Started {
		adopted = found[1]
	}
	from, to := io.Pipe()
	exits := make(chan Exit)
	go func() {
		exit, _ := adopted.Wait(t.Context(), to, io.Discard)
		exits <- exit
	}()
	if line, err := bufio.NewReader(from).ReadString('\n'); adopted.ID != running.ID || line != "meanwhile\n" {
		t.Errorf("container %s printed %q, %v", adopted.ID, line, err)
	}

	must(t, syscall.Kill(daemonPID(t, f.daemon.address), syscall.SIGKILL))
	for adopted.Kill(t.Context()) != nil && t.Context().Err() == nil {
		t.Log("the call went to the containerd that died")
	}
	if exit := <-exits; exit.Code != 137 {
		t.Errorf("got %+v", exit)
	}
}

func TestAConfidentialEnvironmentNeverReachesTheDisk(t *testing.T) {
	const secret = "correct-horse-battery"
	f := newFixture(t)
	request := f.request(`args: [env, WORD], env: [{name: WORD, value: ` + secret + `}]`)
	request.Confidential = true
	var stdout strings.Builder
	if _, err := f.start(request).Wait(t.Context(), &stdout, io.Discard); err != nil || stdout.String() != secret+"\n" {
		t.Errorf("the container printed %q, %v", &stdout, err)
	}
	must(t, f.Close()) // so that containerd collects no garbage under the walk
	must(t, filepath.WalkDir(f.config.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(secret)) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))
	var err error
	f.Runtime, err = Open(t.Context(), f.config)
	must(t, err)
}

// daemonPID asks the kernel who listens on a socket.
func daemonPID(t *testing.T, address string) int {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	must(t, err)
	must(t, syscall.Connect(fd, &syscall.SockaddrUnix{Name: address}))
	peer, err := syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	must(t, errors.Join(err, syscall.Close(fd)))
	return int(peer.Pid)
}
