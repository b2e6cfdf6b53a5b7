// Package volumes makes a pod's volumes on the host, keeps them up to date, and turns them into containers' mounts.
//
// A pod's folder holds:
//
//	files/                           one tmpfs, so that no secret reaches a disk and no write waits for one
//	files/VOLUME/                    a configMap, secret, downwardAPI or projected volume
//	files/.subpaths/CONTAINER/INDEX  part of one, frozen for a subPath mount
//	empty/VOLUME/                    an emptyDir; a tmpfs of its own if its medium is Memory
//	subpaths/CONTAINER/INDEX         part of any other volume, pinned by a bind mount
//
// The folder is the only record. After a restart of the agent it is adopted as it is found, and after a reboot
// what was in memory is made again. What outlasts a pod is elsewhere: in the Folder, or with package csi.
package volumes

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/agent/csi"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/podspec"
)

// Storage is what a node has for the volumes that are not in a pod's folder.
type Storage struct {
	Folder  Folder
	Drivers *csi.Node
}

// Set is the volumes of one pod. It is used from one goroutine.
type Set struct {
	dir     string
	tokens  *tokenCache
	storage Storage
	// made holds the emptyDir, hostPath and claimed volumes that are in place, and so need no further look.
	made map[string]bool
	// claimed holds the paths on the host to which claims and drivers have led.
	claimed map[string]string
	// republished holds when each volume whose driver wants it published again and again last was.
	republished map[string]time.Time
}

// New gives the set that lives in dir, which need not exist yet.
func New(dir string, tokens Tokens, storage Storage) *Set {
	return &Set{
		dir: dir, tokens: newTokenCache(tokens), storage: storage,
		made: map[string]bool{}, claimed: map[string]string{}, republished: map[string]time.Time{},
	}
}

// Sync creates or updates every volume that a container mounts, and writes nothing if nothing changed.
// A volume that fails keeps its files and does not hold up the others; err is then the message of FailedMount.
// Even so, again is when to call next for a token's or a driver's sake, or zero.
func (s *Set) Sync(ctx context.Context, v *view.View, node *corev1.Node, pod *corev1.Pod) (again time.Time, err error) {
	var failures []string
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if s.settled(volume.Name, time.Now()) || len(mountsOf(pod, volume.Name)) == 0 {
			continue
		}
		if err := s.syncVolume(ctx, v, node, pod, volume); err != nil {
			failures = append(failures, fmt.Sprintf("MountVolume.SetUp failed for volume %q : %v", volume.Name, err))
		}
	}
	if len(failures) > 0 {
		err = errors.New(strings.Join(failures, "; "))
	}
	return s.nextLook(time.Now()), err
}

func (s *Set) syncVolume(ctx context.Context, v *view.View, node *corev1.Node, pod *corev1.Pod, volume *corev1.Volume) (err error) {
	switch projected := asProjected(volume); {
	case projected != nil:
		return s.syncFiles(ctx, renderer{view: v, node: node, pod: pod, volume: volume.Name, source: projected, tokens: s.tokens})
	case volume.EmptyDir != nil:
		err = makeEmptyDir(s.emptyDir(volume.Name), node, pod, volume)
	case volume.HostPath != nil:
		if err = s.storage.Drivers.Prepare(volume.HostPath.Path); err == nil {
			err = checkHostPath(volume.HostPath)
		}
	case core.Claimed(volume):
		err = s.openClaim(ctx, v, node, pod, volume)
	case volume.CSI != nil:
		err = s.publishBy(ctx, pod, volume.Name, csi.Inline(pod, volume))
	default:
		err = unsupported(volume)
	}
	s.made[volume.Name] = err == nil
	return err
}

func (s *Set) syncFiles(ctx context.Context, r renderer) error {
	if err := mountTmpfs(s.filesDir(""), "mode=0700"); err != nil {
		return err
	}
	dir := s.filesDir(r.volume)
	current, err := readPublished(dir)
	if err != nil {
		return err
	}
	wanted, err := r.render(ctx, current)
	if err != nil || (current != nil && wanted.equal(current)) {
		return err
	}
	return publish(dir, wanted, fsGroup(r.pod))
}

// Remove unmounts and deletes all that the set made, and never what a mount leads to. It can be repeated.
func (s *Set) Remove() error {
	clear(s.made)
	clear(s.claimed)
	if err := removeTree(s.dir); err != nil {
		return fmt.Errorf("removing the volumes in %s: %w", s.dir, err)
	}
	return nil
}

func (s *Set) filesDir(volume string) string { return filepath.Join(s.dir, "files", volume) }
func (s *Set) emptyDir(volume string) string { return filepath.Join(s.dir, "empty", volume) }

func containers(pod *corev1.Pod) []corev1.Container {
	return slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
}

// mountsOf lists every container's mounts of a volume.
func mountsOf(pod *corev1.Pod, volume string) []corev1.VolumeMount {
	var mounts []corev1.VolumeMount
	for c := range podspec.AllContainers(&pod.Spec) {
		for _, mount := range c.VolumeMounts {
			if mount.Name == volume {
				mounts = append(mounts, mount)
			}
		}
	}
	return mounts
}

// unsupported names the volume's type as a manifest spells it.
func unsupported(volume *corev1.Volume) error {
	name := "untyped"
	for field, value := range reflect.ValueOf(volume.VolumeSource).Fields() {
		if !value.IsZero() {
			name, _, _ = strings.Cut(field.Tag.Get("json"), ",")
		}
	}
	return fmt.Errorf("%s volumes are not supported; use configMap, secret, downwardAPI, projected, emptyDir, hostPath, persistentVolumeClaim, ephemeral or csi", name)
}
