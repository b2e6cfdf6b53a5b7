package pods

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/agent/containers"
	"wake/agent/podenv"
	"wake/agent/pods/lifecycle"
	"wake/schemas/event"
)

// idPrefix names the runtime in a pod's status.
const idPrefix = "containerd://"

// setback is an error with the reason that a container's status shows for it.
type setback struct {
	reason string
	error
}

var errAbandoned = errors.New("the start is no longer wanted")

// start is one try at running a container.
type start struct {
	*worker
	pod      *corev1.Pod
	spec     *corev1.Container
	attempt  int32
	attached *attachment
	// wanted ends if the start is aborted.
	wanted context.Context // a start is one call, in several steps
	pulled string
	watch  stopwatch
	timing event.Timing
}

// beginStart needs mu held.
func (w *worker) beginStart(ctx context.Context, in lifecycle.Input, name string) {
	wanted, abort := context.WithCancel(ctx)
	w.aborts[name] = abort
	s := &start{
		worker: w, pod: w.addressed(in.Pod.Object, w.state.Sandbox.IP), spec: specOf(in.Pod.Object, name),
		attempt: w.state.Containers[name].NextAttempt(), attached: w.attached, wanted: wanted, watch: stopwatch{in.Now},
	}
	w.actions.Go(func() {
		defer abort()
		c, err := s.launch(ctx)
		if err != nil {
			w.update(func(in lifecycle.Input) { s.failed(in, err) })
			return
		}
		log := w.openLog(name, s.attempt)
		w.update(func(in lifecycle.Input) {
			run, p := s.runOf(c.Identity), &process{Container: c}
			w.processes[run.ID] = p
			w.state.Started(in, name, run)
			w.supervise(ctx, p, s.spec, log)
		})
	})
}

// launch creates the container while the pod's network is being attached, and starts it after both.
func (s *start) launch(ctx context.Context) (*containers.Container, error) {
	request, err := s.request(ctx)
	if err != nil {
		return nil, err
	}
	c, err := s.config.Runtime.Create(s.wanted, request)
	s.timing.Create = s.watch.lap()
	if s.attached.wait(s.wanted) != nil {
		err = errAbandoned
	}
	s.timing.Network = s.watch.lap()
	if err == nil {
		err = c.Start(ctx)
	}
	s.timing.Start = s.watch.lap()
	if err != nil && c != nil {
		if failure := c.Remove(ctx); failure != nil {
			s.log.Warn("a container that never ran stays until the next start", "error", failure)
		}
	}
	return c, err
}

func (s *start) failed(in lifecycle.Input, err error) {
	name := s.spec.Name
	if known, ok := errors.AsType[setback](err); s.wanted.Err() != nil || errors.Is(err, errAbandoned) {
		s.state.StartAbandoned(name)
	} else if ok {
		s.state.StartSetBack(in, name, known.reason, known.error)
	} else if failure, ok := errors.AsType[containers.StartError](err); ok {
		s.state.StartFailed(in, name, s.runOf(failure.Identity), err)
	} else if _, ok := errors.AsType[containers.ConfigError](err); ok {
		s.state.StartSetBack(in, name, lifecycle.CreateContainerConfigError, err)
	} else {
		s.state.StartSetBack(in, name, lifecycle.CreateContainerError, err)
	}
}

func (s *start) request(ctx context.Context) (request containers.Request, err error) {
	request = containers.Request{Pod: s.pod, Attempt: s.attempt, ImageName: lifecycle.FullName(s.spec.Image), Confidential: readsSecrets(s.spec)}
	if request.Image, err = s.image(); err != nil {
		return request, err
	}
	s.timing.Pull = s.watch.lap()
	request.ImageID = imageID(request.ImageName, request.Image)
	if request.Hostname, err = hostnameOf(s.pod); err != nil {
		return request, err
	}
	if request.Container, err = s.resolve(); err == nil {
		request.Mounts, err = s.mounts(request.Container.Env)
	}
	if err != nil {
		return request, setback{lifecycle.CreateContainerConfigError, err}
	}
	pids, err := s.pidNamespace(ctx, s.pod, s.spec.Name)
	request.Namespaces = append(s.sandbox.Namespaces(s.pod), pids...)
	return request, err
}

// resolve gives the container with values in place of all references, as of now and not as of before a long pull.
func (s *start) resolve() (*corev1.Container, error) {
	env, err := podenv.Environment(s.config.Cluster.View(), s.node.Load(), s.pod, s.spec)
	if err != nil {
		return nil, err
	}
	expand := func(words []string) (expanded []string) {
		for _, word := range words {
			expanded = append(expanded, podenv.Expand(word, env))
		}
		return expanded
	}
	resolved := *s.spec
	resolved.Env, resolved.Command, resolved.Args = env, expand(s.spec.Command), expand(s.spec.Args)
	return &resolved, nil
}

func (s *start) mounts(env []corev1.EnvVar) ([]specs.Mount, error) {
	readOnlyRoot := s.spec.SecurityContext != nil && ptr.Deref(s.spec.SecurityContext.ReadOnlyRootFilesystem, false)
	message, err := s.messageMount(s.spec)
	if err != nil {
		return nil, fmt.Errorf("cannot create the file for the termination message: %w", err)
	}
	s.volumesMu.Lock()
	defer s.volumesMu.Unlock()
	volumes, err := s.volumes.Mounts(s.pod, s.spec, env)
	return slices.Concat(s.sandbox.Mounts(s.pod, readOnlyRoot), message, volumes), err
}

func readsSecrets(c *corev1.Container) bool {
	return slices.ContainsFunc(c.EnvFrom, func(from corev1.EnvFromSource) bool { return from.SecretRef != nil }) ||
		slices.ContainsFunc(c.Env, func(env corev1.EnvVar) bool { return env.ValueFrom != nil && env.ValueFrom.SecretKeyRef != nil })
}

func runOf(c containers.Identity) *lifecycle.Run {
	return &lifecycle.Run{ID: idPrefix + c.ID, Attempt: c.Attempt, Image: c.ImageName, ImageID: c.ImageID}
}

// runOf adds what only the agent that made a container knows.
func (s *start) runOf(c containers.Identity) *lifecycle.Run {
	user := &corev1.LinuxContainerUser{UID: int64(c.User.UID), GID: int64(c.User.GID)}
	for _, gid := range c.User.AdditionalGids {
		user.SupplementalGroups = append(user.SupplementalGroups, int64(gid))
	}
	run := runOf(c)
	run.User, run.Pulled, run.Timing = &corev1.ContainerUser{Linux: user}, s.pulled, s.timing
	return run
}
