package containers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/containerd/containerd/v2/core/containers"
	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"
)

// PauseName is the Name of a pod's pause container. No container of a manifest can have it.
const PauseName = "(pause)"

// nobody owns nothing, on any host.
const nobody = 65535

// StartPause runs `wake pause` as the first process of a new PID namespace, for a pod's containers to share.
// They can see into its root through /proc, so that holds nothing but the binary.
func (r *Runtime) StartPause(ctx context.Context, pod *corev1.Pod, joined []specs.LinuxNamespace) (*Container, error) {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	c := r.container(Identity{ID: newID(), Pod: pod.UID, Namespace: pod.Namespace, PodName: pod.Name, Name: PauseName, StopSignal: syscall.SIGKILL})
	spec, err := r.pauseSpec(ctx, c.ID, joined)
	if err == nil {
		err = c.create(ctx, containers.Container{}, spec, "")
	}
	if err == nil {
		err = c.Start(ctx)
	}
	if err != nil {
		// Not wrapped: the failure is not that of the container which needed the namespace.
		return nil, errors.Join(errors.New("cannot start the pod's pause process: "+err.Error()), c.Remove(ctx))
	}
	return c, nil
}

func (r *Runtime) pauseSpec(ctx context.Context, id string, joined []specs.LinuxNamespace) (*specs.Spec, error) {
	spec, err := baseSpec(ctx, id)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	spec.Root = &specs.Root{Path: filepath.Join(r.config.RunDir, "pause"), Readonly: true}
	spec.Process.Args, spec.Process.User = []string{"/pause", "pause"}, specs.User{UID: nobody, GID: nobody}
	spec.Process.OOMScoreAdj = new(max(guaranteedScore-1, r.host.minOOMScoreAdj))
	spec.Linux.Namespaces = append(append(spec.Linux.Namespaces, joined...), specs.LinuxNamespace{Type: specs.PIDNamespace})
	spec.Mounts = append(spec.Mounts, specs.Mount{Type: "bind", Source: self, Destination: "/pause", Options: []string{"bind", "ro"}})
	grant(spec, nil)
	return spec, errors.Join(os.MkdirAll(spec.Root.Path, 0o700), os.Chmod(spec.Root.Path, 0o755))
}

// PIDNamespace is the running container's, for others to join.
func (c *Container) PIDNamespace() specs.LinuxNamespace {
	return specs.LinuxNamespace{Type: specs.PIDNamespace, Path: fmt.Sprintf("/proc/%d/ns/pid", c.PID)}
}
