package volumes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/schemas/core"
)

// Mounts gives a container's volume mounts, outer ones first. env is its resolved environment, for subPathExpr.
// Call it after Sync, once for each start of the container: that is the moment at which a subPath is resolved.
func (s *Set) Mounts(pod *corev1.Pod, c *corev1.Container, env []corev1.EnvVar) ([]specs.Mount, error) {
	if len(c.VolumeDevices) > 0 {
		return nil, fmt.Errorf("container %q: volumeDevices are not supported", c.Name)
	}
	mounts := make([]specs.Mount, len(c.VolumeMounts))
	for i, request := range c.VolumeMounts {
		var err error
		if mounts[i], err = s.mount(pod, request, env, filepath.Join(c.Name, strconv.Itoa(i))); err != nil {
			return nil, fmt.Errorf("failed to prepare volumeMount %q of container %q: %w", request.Name, c.Name, err)
		}
	}
	// A path sorts before all that are inside it.
	slices.SortStableFunc(mounts, func(a, b specs.Mount) int { return strings.Compare(a.Destination, b.Destination) })
	for i, inner := range mounts {
		if err := s.makeMountPoint(mounts[:i], inner); err != nil {
			return nil, fmt.Errorf("failed to make the mount point %s in container %q: %w", inner.Destination, c.Name, err)
		}
	}
	return mounts, nil
}

// mount prepares one mount. slot is a relative path that no other mount of the pod has.
func (s *Set) mount(pod *corev1.Pod, request corev1.VolumeMount, env []corev1.EnvVar, slot string) (specs.Mount, error) {
	i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == request.Name })
	if i < 0 {
		return specs.Mount{}, errors.New("the pod has no such volume")
	}
	volume := &pod.Spec.Volumes[i]
	subPath, err := subPathOf(request, env)
	if err != nil {
		return specs.Mount{}, err
	}
	source, err := s.root(volume)
	if err != nil {
		return specs.Mount{}, err
	}
	published := asProjected(volume) != nil
	if subPath != "." && published {
		source, err = freeze(source, subPath, filepath.Join(s.filesDir(".subpaths"), slot), fsGroup(pod))
	} else if subPath != "." {
		source, err = pin(source, subPath, filepath.Join(s.dir, "subpaths", slot))
	}
	if err != nil {
		return specs.Mount{}, fmt.Errorf("subPath %q: %w", subPath, err)
	}
	options, err := mountOptions(request, source, published || readOnlySource(volume))
	return specs.Mount{Type: "bind", Source: source, Destination: filepath.Join("/", request.MountPath), Options: options}, err
}

// root is where a volume is on the host, with no symbolic link on the way.
func (s *Set) root(volume *corev1.Volume) (string, error) {
	switch {
	case asProjected(volume) != nil:
		return filepath.EvalSymlinks(s.filesDir(volume.Name))
	case volume.EmptyDir != nil:
		return filepath.EvalSymlinks(s.emptyDir(volume.Name))
	case volume.HostPath != nil:
		return filepath.EvalSymlinks(volume.HostPath.Path)
	case s.claimed[volume.Name] != "":
		return filepath.EvalSymlinks(s.claimed[volume.Name])
	case core.Claimed(volume):
		return "", errors.New("its claim has yet to lead to a volume")
	case volume.CSI != nil:
		return "", errors.New("its driver has yet to mount it")
	}
	return "", unsupported(volume)
}

func mountOptions(request corev1.VolumeMount, source string, readOnly bool) ([]string, error) {
	options := []string{"rbind", "rprivate", "rw"}
	if readOnly || request.ReadOnly {
		options[2] = "ro"
	}
	if ptr.Deref(request.RecursiveReadOnly, corev1.RecursiveReadOnlyDisabled) != corev1.RecursiveReadOnlyDisabled {
		options = append(options, "rro")
	}
	if !propagates(request) {
		return options, nil
	}
	if *request.MountPropagation == corev1.MountPropagationHostToContainer {
		options[1] = "rslave"
		return options, nil
	}
	options[1] = "rshared"
	return options, checkShared(source)
}

func propagates(request corev1.VolumeMount) bool {
	return ptr.Deref(request.MountPropagation, corev1.MountPropagationNone) != corev1.MountPropagationNone
}

// makeMountPoint makes room for a mount that lies inside published files. The runtime cannot, since they are read-only.
func (s *Set) makeMountPoint(earlier []specs.Mount, inner specs.Mount) error {
	for _, outer := range slices.Backward(earlier) {
		path, inside := within(outer.Destination, inner.Destination)
		if !inside {
			continue
		}
		// No container can write to published files, so no link in them leads out.
		filesDir, err := filepath.EvalSymlinks(s.filesDir(""))
		if _, published := within(filesDir, outer.Source); err != nil || !published {
			return nil // a pod with no published files has no such folder
		}
		return makeLike(inner.Source, filepath.Join(outer.Source, path))
	}
	return nil
}

// makeLike makes an empty file or directory, whichever model is, unless something is at path already.
func makeLike(model, path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	info, err := os.Stat(model)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return os.MkdirAll(path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return touch(path, mountPointMode)
}

// within gives path relative to dir, if by its spelling it is dir or inside it.
func within(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}
