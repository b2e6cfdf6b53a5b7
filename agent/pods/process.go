package pods

import (
	"context"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/agent/containers"
	"wake/agent/logs"
	"wake/agent/podenv"
	"wake/agent/pods/lifecycle"
	"wake/agent/probe"
)

// maxCommandOutput is how much of a probe's or hook's output is kept.
const maxCommandOutput = 10 << 10

// process is a container that the runtime holds.
type process struct {
	*containers.Container
	// life ends when the container exits, and with it its probes and hooks. It is nil if the container is not supervised.
	life context.Context // actions join it as they are planned
}

// openLog gives nil if it fails: a container is more use without its log than not at all.
func (w *worker) openLog(container string, attempt int32) *logs.Writer {
	log, err := w.config.Logs.Append(logs.Run{Pod: w.logName(), Container: container, Attempt: attempt})
	if err != nil {
		w.log.Error("the container's output will be dropped", "error", err)
	}
	return log
}

// supervise keeps a running container's log, and records its exit. It needs mu held.
func (w *worker) supervise(ctx context.Context, p *process, spec *corev1.Container, log *logs.Writer) {
	life, end := context.WithCancel(ctx)
	p.life = life
	w.actions.Go(func() {
		defer end()
		exit, err := w.await(ctx, p, log)
		if err != nil {
			return // the agent is stopping
		}
		message := w.terminationMessage(ctx, p, spec, exit)
		w.update(func(lifecycle.Input) {
			end()
			w.state.Exited(p.Name, lifecycle.Exit{Code: exit.Code, At: exit.At, OutOfMemory: exit.OutOfMemory, Lost: exit.Lost, Message: message})
		})
	})
}

func (w *worker) await(ctx context.Context, p *process, log *logs.Writer) (containers.Exit, error) {
	if log == nil {
		return p.Wait(ctx, io.Discard, io.Discard)
	}
	exit, err := p.Wait(ctx, log.Stdout(), log.Stderr())
	if err := log.Close(); err != nil {
		w.log.Warn("the end of a log may be missing", "container", p.Name, "error", err)
	}
	return exit, err
}

// updateRunning is update, unless the process has exited: what is then learnt of it must not be laid on the next run.
func (w *worker) updateRunning(p *process, change func(in lifecycle.Input)) {
	w.update(func(in lifecycle.Input) {
		if p.life.Err() == nil {
			change(in)
		}
	})
}

// performOn needs mu held.
func (w *worker) performOn(p *process, pod *corev1.Pod, action lifecycle.Action) {
	spec, run := specOf(pod, p.Name), w.state.Containers[p.Name].Run
	target := probe.Target{IP: w.state.Sandbox.IP, Ports: spec.Ports, Exec: p.capture}
	switch action.Verb { // perform has the rest
	case lifecycle.PostStart:
		w.actions.Go(func() { w.hook(p, action.Verb, spec.Lifecycle.PostStart, target) })
	case lifecycle.PreStop:
		w.actions.Go(func() { w.hook(p, action.Verb, spec.Lifecycle.PreStop, target) })
	case lifecycle.Watch:
		passing := run.Passing[action.Probe]
		schedule := probe.Schedule{Started: run.StartedAt, Passing: passing, Eager: !passing && !run.WasReady}
		w.actions.Go(func() { w.watch(p, action.Probe, expandProbe(action.Probe.Of(spec), spec.Env), target, schedule) })
	case lifecycle.Terminate:
		w.actions.Go(func() { w.insist(p, p.Terminate) })
	case lifecycle.Kill:
		w.actions.Go(func() { w.insist(p, p.Kill) })
	}
}

func (w *worker) hook(p *process, verb lifecycle.Verb, handler *corev1.LifecycleHandler, target probe.Target) {
	err := probe.Hook(p.life, handler, target)
	w.updateRunning(p, func(in lifecycle.Input) { w.state.HookRan(in, p.Name, verb, err) })
}

func (w *worker) watch(p *process, which lifecycle.Probe, spec *corev1.Probe, target probe.Target, schedule probe.Schedule) {
	ctx, cancel := context.WithCancel(p.life)
	defer cancel()
	probe.Watch(ctx, spec, target, schedule, func(report probe.Report) {
		w.updateRunning(p, func(in lifecycle.Input) {
			if !w.state.Probed(in, p.Name, which, lifecycle.Verdict(report)) {
				cancel()
			}
		})
	})
}

// expandProbe fills in the references in an exec probe. Only literal variables count, as in Kubernetes.
func expandProbe(spec *corev1.Probe, env []corev1.EnvVar) *corev1.Probe {
	if spec.Exec == nil {
		return spec
	}
	spec = spec.DeepCopy()
	for i, word := range spec.Exec.Command {
		spec.Exec.Command[i] = podenv.Expand(word, env)
	}
	return spec
}

// insist sends a signal until it is delivered or the process has exited.
func (w *worker) insist(p *process, signal func(context.Context) error) {
	for err := signal(p.life); err != nil && sleep(p.life, time.Second); err = signal(p.life) {
		w.log.Warn("trying again", "error", err)
	}
}

func (w *worker) discard(ctx context.Context, p *process) {
	id, err := idPrefix+p.ID, p.Remove(ctx)
	w.update(func(in lifecycle.Input) {
		if err == nil {
			delete(w.processes, id)
		} else if w.state.Held[id].Failures == 0 {
			w.log.Warn("trying again", "error", err)
		}
		w.state.Discarded(in, id, err)
	})
}

// capture runs a probe's or hook's command.
func (p *process) capture(ctx context.Context, command []string) (output []byte, exitCode int, err error) {
	stdout, stderr := &head{most: maxCommandOutput}, &head{most: maxCommandOutput}
	exitCode, err = p.Exec(ctx, command, containers.Streams{Stdout: stdout, Stderr: stderr})
	return append(stdout.kept, stderr.kept...), exitCode, err
}

// head keeps the beginning of what is written to it.
type head struct {
	kept []byte
	most int
}

func (h *head) Write(output []byte) (int, error) {
	h.kept = append(h.kept, output[:min(len(output), h.most-len(h.kept))]...)
	return len(output), nil
}
