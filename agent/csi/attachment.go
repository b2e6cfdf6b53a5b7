package csi

import (
	"context"
	"errors"
	"fmt"
	"time"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/storage"
)

// attachPatience is how long an attachment may take before the pod's events tell of it.
const attachPatience = 15 * time.Second

// The two ways in which an attachment can still be to come.
var (
	errNotAsked   = errors.New("is not attached: it has yet to be detached from where it was")
	errUnanswered = errors.New("has had no answer from the driver's attacher")
)

// attachment gives what the driver's controller has to tell the node of a volume that it has attached.
func (n *Node) attachment(v Volume) (map[string]string, error) {
	name := storage.AttachmentName(&v.source, n.cluster.Node())
	switch a, exists := view.Get(n.cluster.View(), storage.VolumeAttachments, "", name); {
	case !exists || a.Marks.Deleting != 0:
		return nil, fmt.Errorf("persistentvolume %q %w", v.name, errNotAsked)
	case a.Object.Status.Attached:
		return a.Object.Status.AttachmentMetadata, nil
	case a.Object.Status.AttachError != nil:
		return nil, fmt.Errorf("persistentvolume %q is not attached: %s", v.name, a.Object.Status.AttachError.Message)
	}
	return nil, fmt.Errorf("persistentvolume %q is not attached: VolumeAttachment %s %w", v.name, name, errUnanswered)
}

// awaitAttachment gives up early if the attacher reports a failure, or the pod no longer needs the volume.
func (n *Node) awaitAttachment(ctx context.Context, v Volume) error {
	patience := time.After(attachPatience)
	for {
		advanced := n.nextView()
		_, err := n.attachment(v)
		if !errors.Is(err, errUnanswered) && !errors.Is(err, errNotAsked) {
			return err
		}
		if pod, ok := view.Get(n.cluster.View(), core.Pods, v.pod.Namespace, v.pod.Name); !ok || pod.Object.UID != v.pod.UID || pod.Marks.Deleting != 0 {
			return err
		}
		select {
		case <-advanced:
		case <-patience:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
