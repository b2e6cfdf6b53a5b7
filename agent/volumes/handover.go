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

	"wake/schemas/core"
)

// openLocal hands a local volume to the pod's fsGroup. A hostPath is the host's own, and is left as it is.
func openLocal(ctx context.Context, path string, pod *corev1.Pod, readOnly bool) error {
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
	return handOver(ctx, dir, ".", group)
}

// handOver lets a group read and write a file, or a directory and all in it. It goes through dir, so no link that a pod
// has left can lead it out. A directory comes last, so that OnRootMismatch does not take a walk that was cut short for one that ended.
func handOver(ctx context.Context, dir *os.Root, name string, group int) error {
	info, err := dir.Lstat(name)
	if err != nil {
		return passOver(err)
	}
	if info.IsDir() {
		if err := passOver(handOverContents(ctx, dir, name, group)); err != nil {
			return err
		}
	}
	if isShared(info, group) {
		return nil
	}
	if err := dir.Lchown(name, -1, group); err != nil || info.Mode().Type() == fs.ModeSymlink {
		return passOver(err)
	}
	return passOver(dir.Chmod(name, sharedMode(info)))
}

// handOverContents does without fs.WalkDir, which refuses a name that is not UTF-8.
func handOverContents(ctx context.Context, parent *os.Root, name string, group int) error {
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	list, err := dir.Open(".")
	if err != nil {
		return err
	}
	children, err := list.Readdirnames(-1)
	if err := errors.Join(err, list.Close(), ctx.Err()); err != nil {
		return err
	}
	for _, child := range children {
		if err := handOver(ctx, dir, child, group); err != nil {
			return err
		}
	}
	return nil
}

// passOver drops the errors that no other try would mend, and that need not keep the pod from its volume: the file is
// gone, as another pod is at work there, or its filesystem does not let root change it, as an NFS export may not.
func passOver(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EROFS) {
		return nil
	}
	return err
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
