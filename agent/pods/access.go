package pods

import (
	"context"
	"fmt"
	"net"

	"k8s.io/apimachinery/pkg/types"

	"wake/agent/containers"
	"wake/agent/logs"
	"wake/agent/pods/lifecycle"
	"wake/projections/view"
	"wake/schemas/core"
)

// inspect calls look with the state of a pod held still. The container may be empty.
func (s *Supervisor) inspect(name types.NamespacedName, container string, look func(w *worker) error) error {
	var w *worker
	if pod, ok := view.Get(s.config.Cluster.View(), core.Pods, name.Namespace, name.Name); ok {
		s.mu.Lock()
		w = s.workers[pod.Object.UID]
		s.mu.Unlock()
	}
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
	}
	switch {
	case w == nil || w.state == nil:
		return fmt.Errorf("pod %q is waiting to start: node %s has not taken it on yet", name.Name, s.config.Cluster.Node())
	case container != "" && specOf(w.input().Pod.Object, container) == nil:
		return fmt.Errorf("container %s is not valid for pod %s", container, name.Name)
	}
	return look(w)
}

// Log finds the run whose log `kubectl logs` means.
func (s *Supervisor) Log(pod types.NamespacedName, container string, previous bool) (run logs.Run, err error) {
	err = s.inspect(pod, container, func(w *worker) (err error) {
		run = logs.Run{Pod: w.logName(), Container: container}
		run.Attempt, err = lifecycle.LoggedAttempt(w.input(), w.state, container, previous)
		return err
	})
	return run, err
}

// Running finds a container to run a command in, or to attach to.
func (s *Supervisor) Running(pod types.NamespacedName, container string) (running *containers.Container, err error) {
	err = s.inspect(pod, container, func(w *worker) error {
		if running = w.running(container); running == nil {
			return fmt.Errorf("container not found (%q): it is not running", container)
		}
		return nil
	})
	return running, err
}

// running gives nil unless the container runs. It needs mu held.
func (w *worker) running(name string) *containers.Container {
	if c := w.state.Containers[name]; c != nil && c.Run != nil && c.Run.Exit == nil {
		return w.processes[c.Run.ID].Container
	}
	return nil
}

// Dial connects to a port on a pod's own loopback.
func (s *Supervisor) Dial(ctx context.Context, pod types.NamespacedName, port uint16) (net.Conn, error) {
	var dial func() (net.Conn, error)
	err := s.inspect(pod, "", func(w *worker) error {
		if !w.state.Sandbox.Done || core.PodFinished(w.pod.Object) {
			return fmt.Errorf("pod %q is not running", pod.Name)
		}
		spec := w.pod.Object
		dial = func() (net.Conn, error) { return w.sandbox.Dial(ctx, spec, port) }
		return nil
	})
	if err != nil {
		return nil, err
	}
	return dial()
}
