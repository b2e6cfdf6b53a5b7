package cluster

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// inUseError means that another process has the data directory.
type inUseError struct {
	dir string
	pid int // 0 if it is in a PID namespace that we cannot see
}

func (e *inUseError) Error() string {
	return fmt.Sprintf("the data directory %s is in use by another wake, process %d; stop it first, or pass another --data-dir", e.dir, e.pid)
}

// lockDataDir takes a data directory until the result is closed or the process ends, however it ends.
func lockDataDir(dir string) (io.Closer, error) {
	file, err := os.OpenFile(filepath.Join(dir, pidFile), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, fmt.Errorf("cannot use the data directory: %w", err)
	}
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &lock)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		// The kernel names the holder, where the file's content could be out of date.
		if err = unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock); err == nil {
			err = &inUseError{dir, int(lock.Pid)}
		}
	} else if err == nil {
		if err = file.Truncate(0); err == nil {
			_, err = fmt.Fprintln(file, os.Getpid())
		}
	}
	if err != nil {
		_ = file.Close() // nothing of value was written
		return nil, err
	}
	return file, nil
}

// lockNetwork takes the right to manage this network namespace's pod bridge and rules, of which there is one set.
// An abstract socket belongs to its network namespace, and goes with its process.
func lockNetwork() (io.Closer, error) {
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: "@wake-agent"})
	if err != nil {
		return nil, fmt.Errorf("another wake, with another --data-dir, is running pods on this machine: %w", err)
	}
	return socket, nil
}

// lock takes a data directory, and the network too for whoever runs pods or removes them.
func lock(dir string, pods bool) (release func(), err error) {
	directory, err := lockDataDir(dir)
	if err != nil {
		return nil, err
	}
	held := []io.Closer{directory}
	release = func() {
		for _, l := range slices.Backward(held) {
			_ = l.Close() // the end of the process frees it anyway
		}
	}
	if pods {
		network, err := lockNetwork()
		if err != nil {
			release()
			return nil, err
		}
		held = append(held, network)
	}
	return release, nil
}
