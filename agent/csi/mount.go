package csi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"wake/projections/claims"
	"wake/schemas/core"
)

// operationTimeout bounds the mounting or unmounting of one volume. The next try asks the same again.
const operationTimeout = 2 * time.Minute

// Mounted is where a driver has put a volume, and what is left to do.
type Mounted struct {
	// Path is set if the volume is there, even if publishing it again has failed.
	Path string
	// HandOver says that its files have yet to be given to the pod's fsGroup.
	HandOver bool
	// Republish says that the driver wants Mount to be called again from time to time.
	Republish bool
}

// Mount has a volume staged and published, once it is attached. One that is in place already is left as it is.
func (n *Node) Mount(ctx context.Context, v Volume) (m Mounted, err error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	driver, _ := claims.Driver(n.cluster.View(), v.source.Driver)
	m.Republish = ptr.Deref(driver.RequiresRepublish, false)
	p, err := n.usable(v, driver)
	if had := n.recall(v.id()).Pods[v.pod.UID]; had.inPlace() {
		// An agent that was killed just after publishing has yet to hand the files over.
		if m.Path, m.HandOver = had.Target, had.HandOver; !m.Republish {
			return m, nil
		}
	}
	if err != nil {
		return m, err
	}
	o := &mounting{Node: n, Volume: v, plugin: p, driver: driver}
	if o.attaches() {
		if err := n.awaitAttachment(ctx, v); err != nil {
			return m, err
		}
	}
	unlock, err := n.lock(ctx, v.id())
	if err != nil {
		return m, err
	}
	defer unlock()
	if err := o.run(ctx); err != nil {
		return m, err
	}
	done := o.record.Pods[v.pod.UID]
	m.Path, m.HandOver = done.Target, done.HandOver
	return m, nil
}

// usable finds the driver, if it may be asked for the volume.
func (n *Node) usable(v Volume, driver *storagev1.CSIDriverSpec) (*plugin, error) {
	name := v.source.Driver
	if claims.Registration(n.cluster.View(), name, n.cluster.Node()) == nil {
		return nil, n.unregistered(name)
	}
	if !slices.Contains(driver.VolumeLifecycleModes, v.lifecycle) {
		return nil, fmt.Errorf("CSI driver %s has no CSIDriver with %s among its volumeLifecycleModes", name, v.lifecycle)
	}
	return n.plugin(name)
}

// mounting is one try at mounting a volume, under its lock.
type mounting struct {
	*Node
	Volume
	plugin *plugin
	driver *storagev1.CSIDriverSpec
	record record
}

func (o *mounting) attaches() bool { return o.persistent() && ptr.Deref(o.driver.AttachRequired, true) }

func (o *mounting) run(ctx context.Context) error {
	request, err := o.publishRequest(ctx, o.Volume, o.driver)
	if err != nil {
		return err
	}
	if request.TargetPath, err = o.enrol(); err != nil {
		return err
	}
	request.VolumeCapability = o.capability(o.plugin)
	if o.attaches() {
		// Once the Node lists the volume no detachment can begin, but one may have begun just before.
		if err := o.announce(ctx, o.useChanges); err != nil {
			return fmt.Errorf("cannot list the volume as in use: %w", err)
		}
		if request.PublishContext, err = o.attachment(o.Volume); err != nil {
			return err
		}
	}
	if o.persistent() && o.plugin.can(spec.NodeServiceCapability_RPC_STAGE_UNSTAGE_VOLUME) {
		request.StagingTargetPath = o.staging(o.id())
		if err := o.stage(ctx, request); err != nil {
			return err
		}
	}
	return o.publish(ctx, request)
}

// enrol puts the pod in the volume's record, and gives its target.
func (o *mounting) enrol() (string, error) {
	o.record = o.recall(o.id())
	if pod := o.cluster.View().Lookup(core.Pods.SubjectOf(o.pod)); pod != nil {
		o.record.cause = pod.Marks.Spec
	}
	if p, enrolled := o.record.Pods[o.pod.UID]; enrolled {
		return p.Target, nil
	}
	target := o.target(o.pod.UID, o.name)
	for _, other := range o.volumesOf(o.pod.UID) {
		if o.recall(other).Pods[o.pod.UID].Target == target {
			return "", fmt.Errorf("a PersistentVolume and a CSI volume of the pod's own are both named %q; rename the latter", o.name)
		}
	}
	o.record.Attached = o.record.Attached || o.attaches()
	o.record.Pods[o.pod.UID] = publication{Target: target}
	return target, o.save(o.record)
}

func (o *mounting) stage(ctx context.Context, like *spec.NodePublishVolumeRequest) error {
	for _, p := range o.record.Pods {
		if p.inPlace() {
			return nil
		}
	}
	secret, err := secrets(o.cluster.View(), o.source.NodeStageSecretRef)
	if err = errors.Join(err, os.MkdirAll(like.GetStagingTargetPath(), 0o750)); err != nil {
		return err
	}
	return o.ask("NodeStageVolume", o.record.Staged, func(asked bool) { o.record.Staged = asked }, func() error {
		_, err := o.plugin.NodeStageVolume(ctx, &spec.NodeStageVolumeRequest{
			VolumeId: like.GetVolumeId(), StagingTargetPath: like.GetStagingTargetPath(), VolumeCapability: like.GetVolumeCapability(),
			PublishContext: like.GetPublishContext(), VolumeContext: o.source.VolumeAttributes, Secrets: secret,
		})
		return err
	})
}

func (o *mounting) publish(ctx context.Context, request *spec.NodePublishVolumeRequest) error {
	if err := os.MkdirAll(filepath.Dir(request.GetTargetPath()), 0o750); err != nil { // the last folder is the driver's to make
		return err
	}
	p := o.record.Pods[o.pod.UID]
	err := o.ask("NodePublishVolume", p.Asked, func(asked bool) { p.Asked = asked; o.record.Pods[o.pod.UID] = p }, func() error {
		_, err := o.plugin.NodePublishVolume(ctx, request)
		return err
	})
	if err != nil || p.Done {
		return err
	}
	p.Done, p.HandOver = true, o.needsHandOver(o.plugin, o.driver)
	o.record.Pods[o.pod.UID] = p
	return o.save(o.record)
}

// ask records a call before it makes it, and strikes it out if the driver says that it has failed for good.
func (o *mounting) ask(method string, askedBefore bool, mark func(asked bool), call func() error) error {
	if !askedBefore {
		mark(true)
		if err := o.save(o.record); err != nil {
			return err
		}
	}
	err := call()
	if err == nil {
		return nil
	}
	failure := fmt.Errorf("CSI driver %s failed %s: %w", o.plugin.name, method, err)
	undecided := []codes.Code{codes.Canceled, codes.DeadlineExceeded, codes.Unavailable, codes.ResourceExhausted, codes.Aborted}
	if askedBefore || slices.Contains(undecided, status.Code(err)) || o.leftMount() {
		return failure
	}
	mark(false)
	return errors.Join(failure, o.save(o.record))
}

// leftMount reports whether a driver that has failed has mounted something all the same.
func (o *mounting) leftMount() bool {
	p := o.record.Pods[o.pod.UID]
	if p.Asked {
		return mounted(p.Target)
	}
	return mounted(o.staging(o.id()))
}
