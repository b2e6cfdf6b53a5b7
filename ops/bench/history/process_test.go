package history

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"wake/ops/cluster/clustertest"
	"wake/ops/testbed"
)

// process is a running `wake up`.
type process struct {
	b   *testing.B
	cmd *exec.Cmd
	log strings.Builder
	// startUp is how long it took to answer /readyz.
	startUp time.Duration
}

// start runs the binary with the data directory and the port of a server that has stopped.
func start(b *testing.B, s *clustertest.Server) *process {
	o := s.Options
	p := &process{b: b, cmd: exec.CommandContext(b.Context(), must(testbed.Binary()), "up", "--no-agent", "--node-grace=0",
		"--data-dir", o.DataDir, "--node-name", o.NodeName, "--advertise-address", o.AdvertiseAddress, "--port", fmt.Sprint(o.Port))}
	p.cmd.Stderr = &p.log
	began := time.Now()
	must(0, p.cmd.Start())
	for s.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(b.Context()).Error() != nil {
		if time.Since(began) > 5*time.Minute {
			p.stop(syscall.SIGKILL)
			b.Fatalf("the server is not ready, and logged:\n%s", &p.log)
		}
		time.Sleep(2 * time.Millisecond)
	}
	p.startUp = time.Since(began)
	return p
}

func (p *process) stop(signal syscall.Signal) {
	must(0, p.cmd.Process.Signal(signal))
	if err := p.cmd.Wait(); err != nil && signal != syscall.SIGKILL {
		p.b.Fatalf("the server ended with %v, and logged:\n%s", err, &p.log)
	}
}

// awaitRest returns once the process has used less than a twentieth of a core for five seconds.
func (p *process) awaitRest() {
	const span = 5 * time.Second
	for {
		before := p.cpu()
		if time.Sleep(span); p.cpu()-before < span/20 {
			return
		}
	}
}

func (p *process) cpu() time.Duration {
	const tick = 10 * time.Millisecond // USER_HZ is 100 on every architecture
	const user, system = 11, 12
	return time.Duration(p.number("stat", ")", user)+p.number("stat", ")", system)) * tick
}

// resident is in bytes.
func (p *process) resident() int { return p.number("status", "VmRSS:", 0) << 10 }

// number reads a field that follows a marker in one of the process's files.
func (p *process) number(file, marker string, field int) int {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, file)))), marker)
	return must(strconv.Atoi(strings.Fields(rest)[field]))
}
