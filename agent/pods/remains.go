package pods

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/agent/containers"
	"wake/agent/sandbox"
	"wake/agent/volumes"
	"wake/projections/view"
)

// Folders are where pods keep their files. RunDir must not survive a boot.
type Folders struct{ Dir, RunDir string }

func (f Folders) of(uid types.UID, parts ...string) string {
	return filepath.Join(append([]string{f.Dir, string(uid)}, parts...)...)
}

func (f Folders) sandbox(uid types.UID) *sandbox.Sandbox {
	return sandbox.At(filepath.Join(f.RunDir, string(uid)), f.of(uid, "etc"))
}

func (f Folders) volumes(uid types.UID, tokens volumes.Tokens, storage volumes.Storage) *volumes.Set {
	return volumes.New(f.of(uid, "volumes"), tokens, storage)
}

// remove deletes a pod's folder only once nothing is mounted in it, as a mount may lead to the host's own files.
func (f Folders) remove(uid types.UID, set *volumes.Set) error {
	if err := errors.Join(f.sandbox(uid).Remove(), set.Remove()); err != nil {
		return err
	}
	return os.RemoveAll(f.of(uid))
}

// uids lists the pods that have a folder.
func (f Folders) uids() (uids []types.UID, err error) {
	for _, dir := range []string{f.Dir, f.RunDir} {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot list the folders of pods: %w", err)
		}
		for _, entry := range entries {
			uids = append(uids, types.UID(entry.Name()))
		}
	}
	slices.Sort(uids)
	return slices.Compact(uids), nil
}

// Clean removes the sandboxes and volumes of all pods. Their containers must be gone.
func (f Folders) Clean() error {
	uids, err := f.uids()
	for _, uid := range uids {
		err = errors.Join(err, f.remove(uid, f.volumes(uid, nil, volumes.Storage{})))
	}
	return err
}

// remains is what an earlier agent left of one pod. Its name is empty if only its folders were found.
type remains struct {
	uid        types.UID
	name       types.NamespacedName
	containers []containers.Found
}

func (s *Supervisor) survey(ctx context.Context) (map[types.UID]*remains, error) {
	uids, folderErr := s.config.uids()
	logged, logErr := s.config.Logs.Pods()
	found, err := s.config.Runtime.List(ctx)
	if err := errors.Join(folderErr, logErr, err); err != nil {
		return nil, err
	}
	left := map[types.UID]*remains{}
	of := func(uid types.UID) *remains {
		if left[uid] == nil {
			left[uid] = &remains{uid: uid}
		}
		return left[uid]
	}
	for _, uid := range append(uids, s.config.Storage.Drivers.Pods()...) {
		of(uid)
	}
	for _, pod := range logged {
		of(pod.UID).name = types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
	}
	for _, c := range found {
		r := of(c.Pod)
		r.name, r.containers = types.NamespacedName{Namespace: c.Namespace, Name: c.PodName}, append(r.containers, c)
	}
	return left, nil
}

// entry stands in for a pod that was deleted while no agent ran, with enough of a spec to stop its containers.
func (r *remains) entry() view.Entry[*corev1.Pod] {
	pod := &corev1.Pod{}
	pod.UID, pod.Namespace, pod.Name = r.uid, r.name.Namespace, r.name.Name
	for _, c := range r.containers {
		listed := slices.ContainsFunc(pod.Spec.Containers, func(spec corev1.Container) bool { return spec.Name == c.Name })
		if !listed && c.Name != containers.PauseName {
			pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: c.Name})
		}
	}
	return view.Entry[*corev1.Pod]{Object: pod, Facts: &view.Facts{}}
}
