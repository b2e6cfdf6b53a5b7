package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"wake/agent"
	"wake/agent/host"
)

// stopPatience is how long a server may take to stop before it is killed, which loses nothing.
const stopPatience = 20 * time.Second

// Down stops the Wake that uses a data directory, and removes every container, link, rule and mount that it made.
// The log stays, so the next Up starts the same pods again.
func Down(ctx context.Context, options Options) error {
	dir, err := filepath.Abs(options.DataDir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, settingsFile)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("--data-dir: there is no cluster in %s", dir)
	}
	node := agent.Config{Dir: filepath.Join(dir, agentDir), ContainerdAddress: options.ContainerdAddress}
	_, err = os.Stat(node.Dir)
	ranPods := err == nil

	release, err := evict(ctx, dir, ranPods)
	if err != nil {
		return err
	}
	defer release()
	if !ranPods {
		return nil
	}
	if err := host.ExtendPath(); err != nil {
		return err
	}
	return agent.Clean(ctx, node)
}

// evict takes the locks from whichever process has the data directory.
func evict(ctx context.Context, dir string, pods bool) (release func(), err error) {
	for signalled, began := syscall.Signal(0), time.Now(); ; {
		release, err := lock(dir, pods)
		user, inUse := errors.AsType[*inUseError](err)
		if !inUse {
			return release, err
		}
		signal := syscall.SIGTERM
		if time.Since(began) > stopPatience {
			signal = syscall.SIGKILL
		}
		if user.pid <= 0 && signalled == 0 {
			return nil, err
		}
		if user.pid > 0 && signal != signalled {
			if err := syscall.Kill(user.pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
				return nil, fmt.Errorf("stopping wake, process %d: %w", user.pid, err)
			}
			signalled = signal
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}
