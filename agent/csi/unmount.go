package csi

import (
	"context"
	"errors"
	"fmt"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/event"
)

// Unmount has a pod's volumes unpublished, and unstaged if no other pod uses them. Its containers must be gone.
// It can be repeated.
func (n *Node) Unmount(ctx context.Context, pod types.UID, cause event.Seq) (err error) {
	for _, id := range n.volumesOf(pod) {
		if failure := n.unmount(ctx, id, pod, cause); failure != nil {
			err = errors.Join(err, fmt.Errorf("volume %s: %w", id.Handle, failure))
		}
		n.poke()
	}
	return err
}

func (n *Node) unmount(ctx context.Context, id volumeID, pod types.UID, cause event.Seq) error {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	unlock, err := n.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	r := n.recall(id)
	r.cause = cause
	target := r.Pods[pod].Target
	err = n.undo(id, "NodeUnpublishVolume", r.Pods[pod].Asked, func(p *plugin) error {
		_, err := p.NodeUnpublishVolume(ctx, &spec.NodeUnpublishVolumeRequest{VolumeId: id.Handle, TargetPath: target})
		return err
	})
	if err != nil {
		return err
	}
	if err := prune(target, targetDepth); err != nil {
		return err
	}
	if len(r.Pods) == 1 { // the last pod stays in the record until the volume is unstaged, so that its next try comes here
		r.Pods[pod] = publication{Target: target}
		if err := n.save(r); err != nil {
			return err
		}
		if err := n.unstage(ctx, r); err != nil {
			return err
		}
	}
	delete(r.Pods, pod)
	return n.save(r)
}

func (n *Node) unstage(ctx context.Context, r record) error {
	path := n.staging(r.volumeID)
	err := n.undo(r.volumeID, "NodeUnstageVolume", r.Staged, func(p *plugin) error {
		_, err := p.NodeUnstageVolume(ctx, &spec.NodeUnstageVolumeRequest{VolumeId: r.Handle, StagingTargetPath: path})
		return err
	})
	if err != nil {
		return err
	}
	return prune(path, stagingDepth)
}

// undo makes a call if there is something to undo. A driver that no longer knows the volume is believed, since prune
// finds a mount that it has left.
func (n *Node) undo(id volumeID, method string, asked bool, call func(*plugin) error) error {
	if !asked {
		return nil
	}
	p, err := n.plugin(id.Driver)
	if err != nil {
		return err
	}
	if err := call(p); err != nil && status.Code(err) != codes.NotFound {
		return fmt.Errorf("CSI driver %s failed %s: %w", id.Driver, method, err)
	}
	return nil
}
