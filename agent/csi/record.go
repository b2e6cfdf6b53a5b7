package csi

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/containerd/continuity"
	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/event"
)

// volumeID is a volume as its driver knows it.
type volumeID struct {
	Driver string `json:"driver"`
	Handle string `json:"handle"`
}

// record is all that has to be undone for one volume. It holds no secret.
type record struct {
	volumeID
	// Attached says that the volume has a VolumeAttachment, and so is listed in the Node's status.
	Attached bool `json:"attached,omitempty"`
	// Staged says that the driver has staged it, or may have.
	Staged bool                      `json:"staged,omitempty"`
	Pods   map[types.UID]publication `json:"pods"`
	// cause is the event on whose account it is being changed.
	cause event.Seq
}

// publication is one pod's use of a volume.
type publication struct {
	Target string `json:"target"`
	// Asked says that the driver has published it, or may have, and Done that it has said so.
	Asked bool `json:"asked,omitempty"`
	Done  bool `json:"done,omitempty"`
	// HandOver is as in Mounted.
	HandOver bool `json:"handOver,omitempty"`
}

// inPlace does not go by the record alone, which outlasts a reboot.
func (p publication) inPlace() bool { return p.Done && mounted(p.Target) }

const recordSuffix = ".json"

func (f Folders) load() (map[volumeID]record, error) {
	entries, err := os.ReadDir(f.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the records of CSI volumes: %w", err)
	}
	records := map[volumeID]record{}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != recordSuffix {
			continue
		}
		var r record
		path := filepath.Join(f.Dir, entry.Name())
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, &r)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the record of a CSI volume, %s: %w", path, err)
		}
		records[r.volumeID] = r
	}
	return records, nil
}

// recall gives a copy of a volume's record, which is blank if it has none.
func (n *Node) recall(id volumeID) record {
	n.mu.Lock()
	defer n.mu.Unlock()
	r, pods := n.records[id], map[types.UID]publication{}
	maps.Copy(pods, r.Pods)
	r.volumeID, r.Pods = id, pods
	return r
}

// save writes a record, or removes one that has no pods left. It needs the volume's lock.
func (n *Node) save(r record) error {
	if err := n.write(r); err != nil {
		return fmt.Errorf("cannot record the state of the volume: %w", err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cause = r.cause
	if r.Pods = maps.Clone(r.Pods); len(r.Pods) > 0 {
		n.records[r.volumeID] = r
	} else {
		delete(n.records, r.volumeID)
	}
	return nil
}

func (f Folders) write(r record) error {
	path := filepath.Join(f.Dir, fmt.Sprintf("%x%s", sha256.Sum256([]byte(r.Driver+"^"+r.Handle)), recordSuffix))
	if len(r.Pods) == 0 {
		return os.RemoveAll(path)
	}
	text, err := json.Marshal(r)
	if err = errors.Join(err, os.MkdirAll(f.Dir, 0o700)); err != nil {
		return err
	}
	if err := continuity.AtomicWriteFile(path, text, 0o600); err != nil {
		return err
	}
	dir, err := os.Open(f.Dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Pods lists the pods that have volumes to unmount. Some may repeat.
func (n *Node) Pods() (pods []types.UID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range n.records {
		for pod := range r.Pods {
			pods = append(pods, pod)
		}
	}
	return pods
}

// Holds reports whether a pod has volumes to unmount.
func (n *Node) Holds(pod types.UID) bool { return len(n.volumesOf(pod)) > 0 }

func (n *Node) volumesOf(pod types.UID) (ids []volumeID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for id, r := range n.records {
		if _, uses := r.Pods[pod]; uses {
			ids = append(ids, id)
		}
	}
	return ids
}
