package containers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/containerd/containerd/v2/contrib/seccomp"
	"github.com/containerd/containerd/v2/pkg/oci"
	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// SeccompProfiles is where Localhost profiles are looked up, as on any Kubernetes node.
const SeccompProfiles = "/var/lib/kubelet/seccomp"

// confine applies the security contexts of a pod and its container.
func confine(spec *specs.Spec, pod *corev1.Pod, c *corev1.Container, img *image, h host) (err error) {
	shared := cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	own := cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
	if spec.Process.User, err = userFor(shared, own, img); err != nil {
		return err
	}
	spec.Root.Readonly = ptr.Deref(own.ReadOnlyRootFilesystem, false)
	spec.Process.NoNewPrivileges = !ptr.Deref(own.AllowPrivilegeEscalation, true)
	if ptr.Deref(own.Privileged, false) {
		return privilege(spec, h)
	}
	if h.unified {
		spec.Linux.Namespaces = append(spec.Linux.Namespaces, specs.LinuxNamespace{Type: specs.CgroupNamespace})
	}
	grant(spec, capabilities(spec.Process.Capabilities.Bounding, own.Capabilities, h.capabilities))
	spec.Linux.Seccomp, err = seccompFor(spec, cmp.Or(own.SeccompProfile, shared.SeccompProfile), os.DirFS(SeccompProfiles))
	return err
}

func privilege(spec *specs.Spec, h host) (err error) {
	grant(spec, h.capabilities)
	spec.Linux.MaskedPaths, spec.Linux.ReadonlyPaths = nil, nil
	for i, m := range spec.Mounts {
		if m.Type == "sysfs" || m.Type == "cgroup" {
			spec.Mounts[i].Options = slices.DeleteFunc(m.Options, func(option string) bool { return option == "ro" })
		}
	}
	spec.Linux.Resources.Devices = []specs.LinuxDeviceCgroup{{Allow: true, Access: "rwm"}}
	if spec.Linux.Devices, err = oci.HostDevices(); err != nil {
		return fmt.Errorf("cannot list the host's devices: %w", err)
	}
	return nil
}

func grant(spec *specs.Spec, names []string) {
	spec.Process.Capabilities = &specs.LinuxCapabilities{Bounding: names, Permitted: names, Effective: names}
}

// capabilities applies ALL before single names, and drops after adding. No container can get more than is held.
func capabilities(defaults []string, asked *corev1.Capabilities, held []string) []string {
	asked = cmp.Or(asked, &corev1.Capabilities{})
	names := func(list []corev1.Capability, name string) bool {
		return slices.ContainsFunc(list, func(c corev1.Capability) bool {
			return strings.TrimPrefix(strings.ToUpper(string(c)), "CAP_") == strings.TrimPrefix(name, "CAP_")
		})
	}
	var granted []string
	for _, name := range held {
		wholesale := (slices.Contains(defaults, name) || names(asked.Add, "ALL")) && !names(asked.Drop, "ALL")
		if (wholesale || names(asked.Add, name)) && !names(asked.Drop, name) {
			granted = append(granted, name)
		}
	}
	return granted
}

// seccompFor needs the spec's capabilities to be final, since the default profile allows what they allow.
func seccompFor(spec *specs.Spec, profile *corev1.SeccompProfile, profiles fs.FS) (*specs.LinuxSeccomp, error) {
	switch {
	case profile == nil || profile.Type == corev1.SeccompProfileTypeUnconfined:
		return nil, nil
	case profile.Type == corev1.SeccompProfileTypeRuntimeDefault:
		return seccomp.DefaultProfile(spec), nil
	}
	name := ptr.Deref(profile.LocalhostProfile, "")
	var filter specs.LinuxSeccomp
	text, err := fs.ReadFile(profiles, name)
	if err == nil {
		err = json.Unmarshal(text, &filter)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load seccomp profile %q from %s: %w", name, SeccompProfiles, err)
	}
	return &filter, nil
}
