package volumes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
)

// openClaim finds the path on this node of the volume behind a claim, and makes it ready for a pod.
func openClaim(v *view.View, node *corev1.Node, pod *corev1.Pod, source *corev1.PersistentVolumeClaimVolumeSource) (string, error) {
	pvc, ok := view.Get(v, core.PersistentVolumeClaims, pod.Namespace, source.ClaimName)
	if !ok {
		return "", fmt.Errorf("persistentvolumeclaim %q not found", source.ClaimName)
	}
	pv, ok := view.Get(v, core.PersistentVolumes, "", pvc.Object.Spec.VolumeName)
	if !ok || !core.Bound(pv.Object, pvc.Object) {
		return "", fmt.Errorf("persistentvolumeclaim %q is not bound", source.ClaimName)
	}
	switch spec := &pv.Object.Spec; {
	case !reaches(node, spec.NodeAffinity): // the scheduler does not see a pod whose author chose its node
		return "", fmt.Errorf("the node affinity of persistentvolume %q rules this node out", pv.Object.Name)
	case ptr.Deref(spec.VolumeMode, "") == corev1.PersistentVolumeBlock:
		return "", fmt.Errorf("persistentvolume %q has volumeMode Block, which is not supported", pv.Object.Name)
	case spec.HostPath != nil:
		return spec.HostPath.Path, checkHostPath(spec.HostPath)
	case spec.Local != nil:
		return spec.Local.Path, openLocal(spec.Local.Path, pod, source.ReadOnly)
	}
	return "", fmt.Errorf("persistentvolume %q is of a type that is not supported; use hostPath or local", pv.Object.Name)
}

func reaches(node *corev1.Node, affinity *corev1.VolumeNodeAffinity) bool {
	if affinity == nil || affinity.Required == nil {
		return true
	}
	matches, err := nodeaffinity.NewLazyErrorNodeSelector(affinity.Required).Match(node)
	return matches && err == nil
}

// openLocal hands a local volume to the pod's fsGroup. A hostPath is the host's own, and is left as it is.
func openLocal(path string, pod *corev1.Pod, readOnly bool) error {
	dir, err := os.OpenRoot(path)
	if err != nil {
		return fmt.Errorf("a local volume has to be a directory that exists: %w", err)
	}
	defer dir.Close()
	group := fsGroup(pod)
	// A pod that has started owns its files' modes, even if the agent has been restarted since.
	started := slices.ContainsFunc(core.ContainerStatuses(pod), func(c corev1.ContainerStatus) bool { return c.ContainerID != "" })
	if group == noGroup || readOnly || started {
		return nil
	}
	top, err := dir.Lstat(".")
	if err != nil {
		return err
	}
	if ptr.Deref(pod.Spec.SecurityContext.FSGroupChangePolicy, "") == corev1.FSGroupChangeOnRootMismatch && isShared(top, group) {
		return nil
	}
	// The top comes last, so that OnRootMismatch does not take a walk that was cut short for one that ended.
	err = fs.WalkDir(dir.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && name != "." {
			err = handOver(dir, name, group)
		}
		if errors.Is(err, fs.ErrNotExist) { // another pod is at work in it
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return handOver(dir, ".", group)
}

func sharedMode(info fs.FileInfo) fs.FileMode {
	if info.IsDir() {
		return info.Mode() | fs.ModeSetgid | 0o770
	}
	return info.Mode() | 0o660
}

func isShared(info fs.FileInfo, group int) bool {
	return int(info.Sys().(*syscall.Stat_t).Gid) == group && info.Mode() == sharedMode(info)
}

// handOver lets a group read and write a file. It goes through dir, so no link that a pod has left can lead it out.
func handOver(dir *os.Root, name string, group int) error {
	info, err := dir.Lstat(name)
	if err != nil || isShared(info, group) {
		return err
	}
	if err := dir.Lchown(name, -1, group); err != nil || info.Mode().Type() == fs.ModeSymlink {
		return err
	}
	return dir.Chmod(name, sharedMode(info))
}
