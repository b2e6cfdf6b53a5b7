package example

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"wake/ops/isolate"
)

func TestMain(m *testing.M) { isolate.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheManifestRunsTheImage(t *testing.T) {
	if !strings.Contains(Manifest, "image: "+Image+"\n") {
		t.Errorf("hello.yaml does not name %s", Image)
	}
}

func TestTheProgramServesUntilItIsStopped(t *testing.T) {
	program, err := Compile(t.Context(), runtime.GOARCH, "wake/ops/example/hello")
	must(t, err)
	hello := filepath.Join(t.TempDir(), "hello")
	must(t, os.WriteFile(hello, program, 0o755))
	host, err := os.Hostname()
	must(t, err)

	server := exec.CommandContext(t.Context(), hello)
	output, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	lines := bufio.NewReader(output)
	_, err = lines.ReadString('\n')
	must(t, err)

	// It has been accepted by the time that the later connections are answered.
	slow, err := isolate.Host.Dial("tcp", "127.0.0.1:8080", time.Minute)
	must(t, err)
	defer slow.Close()

	const at = "://127.0.0.1:8080"
	for _, step := range []struct{ command, want string }{
		{"fetch http" + at, "Hello from " + host + "\n"},
		{"fetch udp" + at, "Hello from " + host + "\n"},
		{"fetch http" + at + "/health -- fetch http" + at + "/peer", "127.0.0.1\n"},
		{"fetch http" + at + "/health/503 -- fetch http" + at + "/health -- echo unreached", "hello: fetch: 503 Service Unavailable\n"},
		{"write " + hello + ".txt two words -- cat " + hello + ".txt -- sleep 1ms -- exit 3 !", "two words!\n"},
	} {
		got, err := exec.CommandContext(t.Context(), hello, strings.Fields(step.command)...).CombinedOutput()
		if string(got) != step.want {
			t.Errorf("hello %s printed %q (%v), want %q", step.command, got, err, step.want)
		}
	}
	must(t, server.Process.Signal(syscall.SIGTERM))
	_, err = lines.ReadString('\n')
	must(t, err)
	_, err = io.WriteString(slow, "GET / HTTP/1.0\r\n\r\n")
	must(t, err)
	if answer, err := io.ReadAll(slow); !strings.Contains(string(answer), "Hello from") {
		t.Errorf("a client that had connected before the stop got %q (%v)", answer, err)
	}
	must(t, server.Wait())
}
