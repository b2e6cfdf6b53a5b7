//go:build soak

package vm

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"wake/ops/isolate"
)

func TestMain(m *testing.M) { isolate.Main(m) }

// patience bounds each command and each wait. Emulation is some twenty times slower than the processor.
const patience = 10 * time.Minute

// machine is a virtual one, whose disk outlasts a power cut.
type machine struct {
	t          *testing.T
	image, dir string

	qemu    *exec.Cmd
	keys    io.Writer
	console *os.File
	lines   *bufio.Reader
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newMachine boots a fresh Debian, which has the package in /root.
func newMachine(t *testing.T) *machine {
	m := &machine{t: t, image: os.Getenv("WAKE_VM_IMAGE"), dir: t.TempDir()}
	binary := os.Getenv("WAKE_BINARY")
	if m.image == "" || binary == "" {
		t.Fatal(`WAKE_VM_IMAGE and WAKE_BINARY are not set; run "make soak"`)
	}
	m.onHost("ops/scripts/package", binary, "amd64", m.path("files"), "deb")
	m.onHost("tar", "-C", m.path("files"), "-cf", m.path("files.tar"), ".")
	m.onHost("cp", "--sparse=always", filepath.Join(m.image, "disk"), m.path("disk"))
	t.Cleanup(func() {
		m.cutPower()
		if kernel, _ := os.ReadFile(m.path("kernel.log")); t.Failed() {
			t.Logf("the end of the kernel's console:\n%s", kernel[max(0, len(kernel)-4000):])
		}
	})
	m.boot()
	m.run("tar -C /root -xf /dev/vdb")
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *machine) onHost(program string, args ...string) {
	m.t.Helper()
	cmd := exec.CommandContext(m.t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = "../../..", m.t.Output()
	must(m.t, cmd.Run())
}

func (m *machine) boot() {
	m.t.Helper()
	qemu := exec.CommandContext(m.t.Context(), "qemu-system-x86_64",
		"-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "2G", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
		"-kernel", filepath.Join(m.image, "kernel"), "-initrd", filepath.Join(m.image, "initrd"),
		"-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off",
		"-drive", "if=virtio,format=raw,file="+m.path("disk"), "-drive", "if=virtio,format=raw,readonly=on,file="+m.path("files.tar"),
		"-device", "virtio-rng-pci", "-serial", "file:"+m.path("kernel.log"), "-serial", "stdio")
	console, output, err := os.Pipe()
	must(m.t, err)
	defer output.Close()
	m.keys, err = qemu.StdinPipe()
	must(m.t, err)
	qemu.Stdout, qemu.Stderr = output, m.t.Output()
	must(m.t, qemu.Start())
	m.qemu, m.console, m.lines = qemu, console, bufio.NewReader(console)
	for line := range m.output() {
		if strings.Contains(line, exitStatus) {
			return
		}
	}
}

// cutPower kills QEMU, and with it all that the guest's kernel has not yet written.
func (m *machine) cutPower() {
	if m.qemu != nil {
		_ = m.qemu.Process.Kill() // it may have ended with the test
		_ = m.qemu.Wait()
		m.qemu = nil
	}
}

// output yields the whole lines that the guest prints, until it has no power.
func (m *machine) output() iter.Seq[string] {
	return func(yield func(string) bool) {
		must(m.t, m.console.SetReadDeadline(time.Now().Add(patience)))
		for {
			line, err := m.lines.ReadString('\n')
			if err != nil && m.qemu != nil {
				m.t.Fatalf("the machine has stopped answering: %v", err)
			}
			if err != nil || !yield(strings.TrimSuffix(line, "\n")) {
				return
			}
		}
	}
}

// exitStatus ends the output of each command; see console.service.
const exitStatus = "exit status "

// start types one line for bash, as root.
func (m *machine) start(command string) {
	m.t.Helper()
	_, err := fmt.Fprintln(m.keys, command)
	must(m.t, err)
}

func (m *machine) try(command string) (output string, ok bool) {
	m.t.Helper()
	m.start(command)
	var all strings.Builder
	for line := range m.output() {
		last, status, ended := strings.Cut(line, exitStatus)
		if ended && strings.Trim(status, "0123456789") == "" {
			return strings.TrimSpace(all.String() + last), status == "0"
		}
		all.WriteString(line + "\n")
	}
	return all.String(), false
}

// run is for a command that must succeed.
func (m *machine) run(command string) string {
	m.t.Helper()
	output, ok := m.try(command)
	if !ok {
		m.fail(command, output)
	}
	return output
}

// want checks what a command prints.
func (m *machine) want(want, command string) {
	m.t.Helper()
	if got := m.run(command); got != want {
		m.t.Errorf("%s printed %q, want %q", command, got, want)
	}
}

// await repeats a command until it succeeds.
func (m *machine) await(command string) string {
	m.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		if output, ok := m.try(command); ok {
			return output
		} else if time.Now().After(deadline) {
			m.fail(command, output)
		}
	}
}

func (m *machine) fail(command, output string) {
	m.t.Helper()
	state, _ := m.try("journalctl --no-pager -u wake -n 40; wake kubectl get pods,events; wake kubectl logs -l app=hello")
	m.t.Fatalf("%s failed: %s\n%s", command, output, state)
}
