package volumes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/agent/csi"
	"wake/projections/claims"
	"wake/projections/view"
	"wake/schemas/core"
)

// openClaim makes the volume behind a claim ready for a pod, and notes where on this node it is.
func (s *Set) openClaim(ctx context.Context, v *view.View, node *corev1.Node, pod *corev1.Pod, volume *corev1.Volume) error {
	pvc, err := claims.Behind(v, pod, volume)
	if err != nil {
		return err
	}
	bound, ok := claims.VolumeOf(v, pvc.Object)
	if !ok {
		return fmt.Errorf("persistentvolumeclaim %q is not bound", pvc.Object.Name)
	}
	pv, readOnly := bound.Object, onlyReads(pod, pvc.Object.Name)
	var path string
	switch spec := &pv.Spec; {
	case !core.Reaches(node, pv): // the scheduler does not see a pod whose author chose its node
		return fmt.Errorf("the node affinity of persistentvolume %q rules this node out", pv.Name)
	case ptr.Deref(spec.VolumeMode, "") == corev1.PersistentVolumeBlock:
		return fmt.Errorf("persistentvolume %q has volumeMode Block, which is not supported", pv.Name)
	case spec.CSI != nil:
		return s.publishBy(ctx, pod, volume.Name, csi.Persistent(pod, pv, readOnly))
	case spec.HostPath != nil:
		path, err = spec.HostPath.Path, checkHostPath(spec.HostPath)
	case core.LocalNode(pv) != "":
		if path, err = s.storage.Folder.open(pv.Name); err == nil {
			err = openLocal(path, pod, readOnly)
		}
	case spec.Local != nil:
		path, err = spec.Local.Path, openLocal(spec.Local.Path, pod, readOnly)
	default:
		return fmt.Errorf("persistentvolume %q is of a type that is not supported; use hostPath or local, or a CSI driver", pv.Name)
	}
	if err == nil {
		s.claimed[volume.Name] = path
	}
	return err
}

// onlyReads reports whether a pod has a claim read-only wherever it names it.
func onlyReads(pod *corev1.Pod, claim string) bool {
	return !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return core.Claimed(&v) && core.ClaimName(pod, &v) == claim && !readOnlySource(&v)
	})
}

func readOnlySource(v *corev1.Volume) bool {
	return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ReadOnly || v.CSI != nil && ptr.Deref(v.CSI.ReadOnly, false)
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
