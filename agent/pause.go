package agent

import (
	"os"
	"os/signal"
	"syscall"
)

// Pause is the first process of a pod whose containers share a PID namespace. It reaps orphans until it is told to stop.
func Pause() {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGCHLD, syscall.SIGINT, syscall.SIGTERM)
	for <-signals == syscall.SIGCHLD {
		// One signal may stand for many children.
		for {
			if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 { // the only error is that there are none
				break
			}
		}
	}
}
