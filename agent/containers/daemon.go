package containers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	containerd "github.com/containerd/containerd/v2/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// daemonConfig is read by every containerd from 1.6 on; each ignores the plugins that it does not have.
// What is disabled would poll, load kernel modules, or touch paths that belong to the host's own containerd.
const daemonConfig = `version = 2
imports = []
disabled_plugins = [
  "io.containerd.grpc.v1.cri",
  "io.containerd.cri.v1.images",
  "io.containerd.cri.v1.runtime",
  "io.containerd.nri.v1.nri",
  "io.containerd.internal.v1.opt",
  "io.containerd.internal.v1.restart",
  "io.containerd.monitor.container.v1.restart",
  "io.containerd.monitor.v1.cgroups",
  "io.containerd.monitor.task.v1.cgroups",
  "io.containerd.snapshotter.v1.aufs",
  "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper",
  "io.containerd.snapshotter.v1.zfs",
]
`

const (
	daemonStartTimeout = time.Minute
	daemonStopTimeout  = 3 * time.Second
	daemonRestartPause = time.Second
)

// daemon keeps a private containerd running. It dies with this process; its shims, and so the containers, do not.
type daemon struct {
	address  string
	args     []string
	cancel   context.CancelFunc
	done     chan struct{}
	exits    chan error // the latest, unless someone has taken it
	lastLine atomic.Value
}

func startDaemon(ctx context.Context, config Config) (*daemon, error) {
	file, address := filepath.Join(config.RunDir, "containerd.toml"), filepath.Join(config.RunDir, "containerd.sock")
	if err := os.WriteFile(file, []byte(daemonConfig), 0o600); err != nil {
		return nil, fmt.Errorf("cannot configure containerd: %w", err)
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	d := &daemon{address: address, cancel: cancel, done: make(chan struct{}), exits: make(chan error, 1), args: []string{
		"--config", file, "--address", address, "--log-level", "error",
		"--root", filepath.Join(config.Dir, "root"), "--state", filepath.Join(config.RunDir, "containerd"),
	}}
	go d.supervise(life)
	if err := d.awaitSocket(ctx); err != nil {
		d.stop()
		return nil, fmt.Errorf("cannot start containerd: %w", err)
	}
	return d, nil
}

func (d *daemon) supervise(ctx context.Context) {
	defer close(d.done)
	// The signal at a parent's death is sent when the thread that forked ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for {
		began := time.Now()
		err := d.run(ctx)
		if ctx.Err() != nil {
			return
		}
		slog.Warn("containerd ended, and will be started again", "error", err)
		select {
		case d.exits <- err:
		default:
		}
		select {
		case <-time.After(daemonRestartPause - time.Since(began)):
		case <-ctx.Done():
			return
		}
	}
}

func (d *daemon) run(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, "containerd", d.args...)
	// Its own process group spares it the Ctrl-C that is meant for Wake, which still needs it while stopping.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	// Under systemd it would otherwise report on Wake's behalf.
	cmd.Env = append(os.Environ(), "NOTIFY_SOCKET=")
	cmd.Stderr = d
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = daemonStopTimeout
	err := cmd.Run()
	if err == nil {
		err = errors.New("exit status 0")
	}
	if line := d.lastLine.Load(); line != nil {
		return fmt.Errorf("%w: %s", err, line)
	}
	return err
}

// Write takes containerd's log. Its errors reach Wake as answers too, so they are repeated only for debugging.
func (d *daemon) Write(output []byte) (int, error) {
	for line := range bytes.Lines(output) {
		text := string(bytes.TrimSpace(line))
		d.lastLine.Store(text)
		slog.Debug("containerd", "line", text)
	}
	return len(output), nil
}

func (d *daemon) awaitSocket(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, daemonStartTimeout)
	defer cancel()
	var dialer net.Dialer
	for {
		if conn, err := dialer.DialContext(ctx, "unix", d.address); err == nil {
			return conn.Close()
		}
		select {
		case err := <-d.exits:
			return err
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", d.address, ctx.Err())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (d *daemon) stop() {
	d.cancel()
	<-d.done
}

// connect makes a client whose calls wait out a restart of containerd.
func connect(address string) (*containerd.Client, error) {
	if _, err := os.Stat(address); err != nil {
		return nil, err
	}
	return containerd.New(address, containerd.WithDefaultNamespace(Namespace), containerd.WithExtraDialOpts([]grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)),
		grpc.WithChainUnaryInterceptor(syncLayers),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, MaxDelay: 3 * time.Second},
			MinConnectTimeout: 10 * time.Second,
		}),
	}))
}
