package csi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/storage"
)

// keepAnnouncing makes up for writes that failed, and for what others undo.
func (n *Node) keepAnnouncing(ctx context.Context) {
	var retry <-chan time.Time
	for pause := firstPause; ; {
		select {
		case <-n.stale:
		case <-retry:
		case <-ctx.Done():
			return
		}
		if err := errors.Join(n.announce(ctx, n.useChanges), n.announce(ctx, n.driverChanges)); err != nil {
			slog.Debug("cannot report the node's CSI drivers and volumes, and will try again", "error", err)
			retry, pause = time.After(pause), min(2*pause, longestAnnouncePause)
		} else {
			retry, pause = nil, firstPause
		}
	}
}

const longestAnnouncePause = 10 * time.Second

// announce commits what decide finds lacking, and returns once the view has it.
func (n *Node) announce(ctx context.Context, decide func(*view.View, *corev1.Node) []loop.Change) error {
	n.announcing.Lock()
	defer n.announcing.Unlock()
	for {
		advanced, v := n.nextView(), n.cluster.View()
		node, ok := view.Get(v, core.Nodes, "", n.cluster.Node())
		if !ok {
			return fmt.Errorf("there is no Node %s", n.cluster.Node())
		}
		changes := decide(v, node.Object)
		if len(changes) == 0 || ctx.Err() != nil { // an agent that stops withdraws no driver
			return ctx.Err()
		}
		if _, err := n.cluster.Commit(ctx, changes...); !errors.Is(err, loop.ErrStale) {
			return err
		}
		select {
		case <-advanced:
		case <-ctx.Done():
		}
	}
}

func (n *Node) nextView() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.advanced
}

// useChanges lists in the Node's status the volumes that must not be detached from it.
func (n *Node) useChanges(_ *view.View, node *corev1.Node) []loop.Change {
	var used []corev1.UniqueVolumeName
	n.mu.Lock()
	defer n.mu.Unlock()
	for id, r := range n.records {
		if r.Attached {
			used = append(used, storage.UniqueName(id.Driver, id.Handle))
		}
	}
	if slices.Sort(used); slices.Equal(used, node.Status.VolumesInUse) {
		n.cause = 0
		return nil
	}
	next := node.DeepCopy()
	next.Status.VolumesInUse = used
	return []loop.Change{loop.UpdateStatus(core.Nodes, next).As(event.VolumesInUseChanged).CausedBy(n.cause).
		Because("attached volumes in use: %d", len(used))}
}

// driverChanges lists the drivers in the CSINode, and makes their topology the Node's labels.
func (n *Node) driverChanges(v *view.View, node *corev1.Node) (changes []loop.Change) {
	n.mu.Lock()
	plugins, surveyed := maps.Clone(n.plugins), n.surveyed
	n.mu.Unlock()
	stored, exists := view.Get(v, storage.CSINodes, "", node.Name)
	if !exists && len(plugins) == 0 {
		return nil
	}
	labelled, next := node.DeepCopy(), &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
	if exists {
		next = stored.Object.DeepCopy()
	}
	next.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: core.Nodes.GVK.Kind, Name: node.Name, UID: node.UID}}
	// An entry cannot be changed, so one that is out of date goes first. One whose driver has yet to be tried stays.
	listed := len(next.Spec.Drivers)
	next.Spec.Drivers = slices.DeleteFunc(next.Spec.Drivers, func(d storagev1.CSINodeDriver) bool {
		p := plugins[d.Name]
		return p == nil && surveyed || p != nil && !equality.Semantic.DeepEqual(p.entry(), d)
	})
	if len(next.Spec.Drivers) < listed {
		changes = append(changes, publishDrivers(next.DeepCopy(), true))
		stored.Object = next.DeepCopy()
	}
	for _, name := range slices.Sorted(maps.Keys(plugins)) {
		if storage.DriverOn(next, name) == nil {
			next.Spec.Drivers = append(next.Spec.Drivers, plugins[name].entry())
		}
		for key, value := range plugins[name].topology() {
			if !metav1.HasLabel(labelled.ObjectMeta, key) {
				metav1.SetMetaDataLabel(&labelled.ObjectMeta, key, value)
			}
		}
	}
	if len(labelled.Labels) > len(node.Labels) {
		changes = append(changes, loop.UpdateMetadata(core.Nodes.Kind, labelled).Because("a CSI driver has said where the node is"))
	}
	if !exists || !equality.Semantic.DeepEqual(next, stored.Object) {
		changes = append(changes, publishDrivers(next, exists))
	}
	return changes
}

func publishDrivers(n *storagev1.CSINode, exists bool) loop.Change {
	change := loop.Create(storage.CSINodes, n)
	if exists {
		change = loop.Update(storage.CSINodes, n)
	}
	var names []string
	for _, d := range n.Spec.Drivers {
		names = append(names, d.Name)
	}
	return change.As(event.DriversChanged).Because("the registered drivers are now: %s", cmp.Or(strings.Join(names, ", "), "none"))
}

func (p *plugin) entry() storagev1.CSINodeDriver {
	d := storagev1.CSINodeDriver{Name: p.name, NodeID: p.info.GetNodeId(), TopologyKeys: slices.Sorted(maps.Keys(p.topology()))}
	if most := p.info.GetMaxVolumesPerNode(); most > 0 {
		d.Allocatable = &storagev1.VolumeNodeResources{Count: new(int32(min(most, math.MaxInt32)))}
	}
	return d
}
