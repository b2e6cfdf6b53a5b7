package volumes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// makeEmptyDir leaves a directory that is already there as it is: the pod may have changed its mode or owner.
func makeEmptyDir(path string, node *corev1.Node, pod *corev1.Pod, volume *corev1.Volume) (err error) {
	switch medium := volume.EmptyDir.Medium; medium {
	case corev1.StorageMediumDefault:
		err = makeDiskDir(path, fsGroup(pod))
	case corev1.StorageMediumMemory:
		err = mountTmpfs(path, memoryOptions(node, pod, volume.EmptyDir))
	default:
		err = fmt.Errorf("emptyDir medium %q is not supported; leave it out, or use Memory", medium)
	}
	if err == nil && slices.ContainsFunc(mountsOf(pod, volume.Name), propagates) {
		return share(path)
	}
	return err
}

// makeDiskDir prepares the directory under another name, so that a crash cannot leave it with the wrong mode.
func makeDiskDir(path string, group int) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft := path + ".new" // no volume's name has a dot
	if err := makeDir(draft, fs.ModePerm, group); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// DiskUsed is how many bytes of the node's disk a pod's emptyDirs take. Unlike the other methods, it may be called at any time.
func (s *Set) DiskUsed(ctx context.Context, pod *corev1.Pod) (int64, error) {
	var size int64
	for _, volume := range pod.Spec.Volumes {
		if volume.EmptyDir == nil || volume.EmptyDir.Medium != corev1.StorageMediumDefault {
			continue
		}
		// A running pod removes files during the walk, and what is gone takes no space.
		err := filepath.Walk(s.emptyDir(volume.Name), func(_ string, info fs.FileInfo, err error) error {
			if err == nil {
				size += info.Sys().(*syscall.Stat_t).Blocks * 512
			}
			return ctx.Err()
		})
		if err != nil {
			return size, err
		}
	}
	return size, nil
}

// memoryOptions size a tmpfs to the least of its sizeLimit, the pod's memory limit and the node's memory.
func memoryOptions(node *corev1.Node, pod *corev1.Pod, source *corev1.EmptyDirVolumeSource) string {
	options := "mode=1777"
	if group := fsGroup(pod); group != noGroup {
		options = fmt.Sprintf("mode=3777,gid=%d", group)
	}
	bounds := []int64{node.Status.Allocatable.Memory().Value(), memoryLimit(pod)}
	if source.SizeLimit != nil {
		bounds = append(bounds, source.SizeLimit.Value())
	}
	if bounds = slices.DeleteFunc(bounds, func(bytes int64) bool { return bytes <= 0 }); len(bounds) > 0 {
		options += fmt.Sprintf(",size=%d", slices.Min(bounds))
	}
	return options
}

// memoryLimit is the most that the whole pod may use, in bytes, or 0 if any part of it is unlimited.
func memoryLimit(pod *corev1.Pod) int64 {
	wholePod := pod.Spec.Resources != nil && !pod.Spec.Resources.Limits.Memory().IsZero()
	unlimited := func(c corev1.Container) bool { return c.Resources.Limits.Memory().IsZero() }
	if !wholePod && slices.ContainsFunc(containers(pod), unlimited) {
		return 0
	}
	limits := resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})
	return limits.Memory().Value()
}
