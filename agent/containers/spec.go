package containers

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/core/containers"
	"github.com/containerd/containerd/v2/pkg/namespaces"
	"github.com/containerd/containerd/v2/pkg/oci"
	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"
)

const defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Request describes one run of a container.
type Request struct {
	Pod *corev1.Pod
	// Container has the references in its command and arguments expanded, and Env holding only values.
	Container *corev1.Container
	Attempt   int32
	Image     containerd.Image
	// ImageName and ImageID are for the pod's status.
	ImageName, ImageID string
	Hostname           string
	// Of two Mounts with one destination, the later wins.
	Mounts []specs.Mount
	// Namespaces are joined. Of the network, IPC, UTS and PID namespaces, any that is not listed is the host's.
	Namespaces []specs.LinuxNamespace
	// Confidential keeps the environment and arguments off the disk.
	Confidential bool
}

// ConfigError is a fault in a container's manifest or image, which trying again will not mend.
type ConfigError struct{ error }

func (e ConfigError) Unwrap() error { return e.error }

// specFor translates a request. Apart from a privileged container's devices and a Localhost seccomp profile, it reads nothing.
func specFor(ctx context.Context, id string, request Request, img *image, h host) (*specs.Spec, error) {
	spec, err := baseSpec(ctx, id)
	if err != nil {
		return nil, err
	}
	c := request.Container
	spec.Process.Terminal = c.TTY
	spec.Process.Cwd = path.Join("/", cmp.Or(c.WorkingDir, img.config.WorkingDir))
	spec.Process.Env = environment(request, img)
	if spec.Process.Args = commandLine(c, img); len(spec.Process.Args) == 0 {
		return nil, ConfigError{errors.New("no command specified: neither the container nor its image has one")}
	}
	spec.Linux.Namespaces = append(spec.Linux.Namespaces, request.Namespaces...)
	addMounts(spec, request.Mounts)
	setResources(spec, request.Pod, c, h)
	if err := confine(spec, request.Pod, c, img, h); err != nil {
		return nil, ConfigError{err}
	}
	return spec, nil
}

// baseSpec is containerd's default, less what suits Docker but not a pod.
func baseSpec(ctx context.Context, id string) (*specs.Spec, error) {
	spec, err := oci.GenerateSpec(namespaces.WithNamespace(ctx, Namespace), nil, &containers.Container{ID: id}, oci.WithoutRunMount)
	if err != nil {
		return nil, err
	}
	spec.Linux.Namespaces = []specs.LinuxNamespace{{Type: specs.MountNamespace}}
	return spec, nil
}

func commandLine(c *corev1.Container, img *image) []string {
	switch {
	case len(c.Command) > 0:
		return slices.Concat(c.Command, c.Args)
	case len(c.Args) > 0:
		return slices.Concat(img.config.Entrypoint, c.Args)
	default:
		return slices.Concat(img.config.Entrypoint, img.config.Cmd)
	}
}

// environment gives each name once, with its last value.
func environment(request Request, img *image) []string {
	all := []string{defaultPath, "HOSTNAME=" + request.Hostname}
	if request.Container.TTY {
		all = append(all, "TERM=xterm")
	}
	all = append(all, img.config.Env...)
	for _, variable := range request.Container.Env {
		all = append(all, variable.Name+"="+variable.Value)
	}
	var env []string
	position := map[string]int{}
	for _, entry := range all {
		name, _, _ := strings.Cut(entry, "=")
		if i, seen := position[name]; seen {
			env[i] = entry
		} else {
			position[name], env = len(env), append(env, entry)
		}
	}
	return env
}

// addMounts orders mounts so that none hides another that lies deeper.
func addMounts(spec *specs.Spec, mounts []specs.Mount) {
	cgroups := specs.Mount{Destination: cgroupRoot, Type: "cgroup", Source: "cgroup", Options: []string{"nosuid", "noexec", "nodev", "relatime", "ro"}}
	spec.Mounts = append(spec.Mounts, cgroups)
	for _, m := range mounts {
		m.Destination = path.Join("/", m.Destination)
		spec.Mounts = slices.DeleteFunc(spec.Mounts, func(earlier specs.Mount) bool {
			// The host's /dev brings its own pts and mqueue.
			return earlier.Destination == m.Destination ||
				m.Destination == "/dev" && earlier.Type != "bind" && strings.HasPrefix(earlier.Destination, "/dev/")
		})
		spec.Mounts = append(spec.Mounts, m)
		if slices.Contains(m.Options, "rshared") {
			spec.Linux.RootfsPropagation = "rshared"
		} else if slices.Contains(m.Options, "rslave") {
			spec.Linux.RootfsPropagation = cmp.Or(spec.Linux.RootfsPropagation, "rslave")
		}
	}
	slices.SortStableFunc(spec.Mounts, func(a, b specs.Mount) int {
		return strings.Count(a.Destination, "/") - strings.Count(b.Destination, "/")
	})
}
