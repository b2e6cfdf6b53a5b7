package pods

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"

	"wake/agent/containers"
)

// pause is the first process of a pod whose containers share a PID namespace. If it dies, they die with it.
type pause struct {
	mu        sync.Mutex
	container *containers.Container
	exited    *atomic.Bool
}

// pidNamespace gives the namespace for a container to join or create, or none for the host's.
func (w *worker) pidNamespace(ctx context.Context, pod *corev1.Pod, container string) ([]specs.LinuxNamespace, error) {
	if pod.Spec.HostPID {
		return nil, nil
	}
	if pod.Spec.ShareProcessNamespace == nil || !*pod.Spec.ShareProcessNamespace {
		return w.unsharedPIDNamespace(pod, container)
	}
	w.pause.mu.Lock()
	defer w.pause.mu.Unlock()
	if w.pause.container == nil || w.pause.exited.Load() {
		if err := w.pause.remove(ctx); err != nil {
			return nil, err
		}
		started, err := w.config.Runtime.StartPause(ctx, pod, w.sandbox.Namespaces(pod))
		if err != nil {
			return nil, err
		}
		w.watchPause(ctx, started)
	}
	return []specs.LinuxNamespace{w.pause.container.PIDNamespace()}, nil
}

// unsharedPIDNamespace is a new one, unless the container is ephemeral and has a target.
func (w *worker) unsharedPIDNamespace(pod *corev1.Pod, container string) ([]specs.LinuxNamespace, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range pod.Spec.EphemeralContainers {
		if c.Name != container || c.TargetContainerName == "" {
			continue
		}
		target := w.running(c.TargetContainerName)
		if target == nil {
			return nil, fmt.Errorf("its target container, %s, is not running", c.TargetContainerName)
		}
		return []specs.LinuxNamespace{target.PIDNamespace()}, nil
	}
	return []specs.LinuxNamespace{{Type: specs.PIDNamespace}}, nil
}

func (w *worker) watchPause(ctx context.Context, c *containers.Container) {
	exited := new(atomic.Bool)
	w.pause.container, w.pause.exited = c, exited
	w.actions.Go(func() {
		_, err := c.Wait(ctx, io.Discard, io.Discard)
		exited.Store(err == nil)
	})
}

func (w *worker) stopPause(ctx context.Context) error {
	w.pause.mu.Lock()
	defer w.pause.mu.Unlock()
	return w.pause.remove(ctx)
}

func (p *pause) remove(ctx context.Context) error {
	if p.container == nil {
		return nil
	}
	if err := p.container.Remove(ctx); err != nil {
		return err
	}
	p.container = nil
	return nil
}
