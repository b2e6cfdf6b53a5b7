// Package node keeps a machine's Node object: it registers it, again if it is deleted, and reports what changes.
// Heartbeats are the link's and stay off the log, so a node on which nothing changes writes nothing.
// It also finds when the machine is running out of memory or disk space.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

const (
	// measureEvery is how often the Node is compared with the machine.
	measureEvery = 5 * time.Second
	retryPause   = time.Second
)

// Cluster is the part of the agent's link that a Registrar needs.
type Cluster interface {
	View() *view.View
	Observe(func(v *view.View, changes []view.Change))
	Commit(ctx context.Context, changes ...loop.Change) (event.Seq, error)
}

// Config is what a node is told about itself.
type Config struct {
	Name                    string
	IP                      netip.Addr
	Taints                  []corev1.Taint
	Version, RuntimeVersion string
	// Dir is on the disk that pods use.
	Dir string
	// VolumeFolder holds the volumes that Wake provisions on the node.
	VolumeFolder string
	// Ping fails unless containerd answers.
	Ping func(context.Context) error
}

// Registrar keeps one Node.
type Registrar struct {
	cluster Cluster
	config  Config
	info    corev1.NodeSystemInfo
	runtime runtimeWatch
	pokes   chan struct{}
	// lastPressed has, for each type of condition, the time at which Guard last found that pressure.
	lastPressed sync.Map

	// podCIDR, the range that the pod network is on, and move are set once networkReady is closed.
	podCIDR string
	move    func(context.Context, netip.Prefix) error

	networkReady chan struct{}
	ranged       chan struct{} // closed once first is set
	once         sync.Once
	first        *corev1.Node // as it was when it first had a range of addresses
}

// NewRegistrar inspects the machine.
func NewRegistrar(cluster Cluster, config Config) (*Registrar, error) {
	info, err := systemInfo(config)
	if err != nil {
		return nil, fmt.Errorf("cannot inspect the machine: %w", err)
	}
	return &Registrar{
		cluster: cluster, config: config, info: info, runtime: runtimeWatch{ping: config.Ping},
		pokes: make(chan struct{}, 1), networkReady: make(chan struct{}), ranged: make(chan struct{}),
	}, nil
}

// AwaitRange waits until the Node has been given the addresses for its pods.
func (r *Registrar) AwaitRange(ctx context.Context) (*corev1.Node, netip.Prefix, error) {
	select {
	case <-ctx.Done():
		return nil, netip.Prefix{}, ctx.Err()
	case <-r.ranged:
	}
	cidr, err := netip.ParsePrefix(r.first.Spec.PodCIDR)
	if err != nil {
		return nil, cidr, fmt.Errorf("the Node's spec.podCIDR: %w", err)
	}
	return r.first, cidr, nil
}

// NetworkReady says, once, that the node can run pods. If its Node is deleted, the next may get another range, for which
// move is called.
func (r *Registrar) NetworkReady(move func(context.Context, netip.Prefix) error) {
	r.podCIDR, r.move = r.first.Spec.PodCIDR, move
	close(r.networkReady)
	r.poke()
}

func (r *Registrar) poke() {
	select {
	case r.pokes <- struct{}{}:
	default:
	}
}

// Run keeps the Node until ctx ends.
func (r *Registrar) Run(ctx context.Context) error {
	r.cluster.Observe(func(_ *view.View, changes []view.Change) {
		for _, change := range changes {
			if change.Kind == core.Nodes.Kind && change.Subject.Name == r.config.Name || wantsPorts(change) {
				r.poke()
			}
		}
	})
	for {
		pause := measureEvery
		if err := r.sync(ctx); err != nil && ctx.Err() == nil {
			if pause = retryPause; !errors.Is(err, loop.ErrStale) {
				slog.Warn("cannot report the node's status, and will try again", "node", r.config.Name, "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-r.pokes:
		case <-time.After(pause):
		}
	}
}

func (r *Registrar) sync(ctx context.Context) (err error) {
	self := self{Config: r.config, info: r.info, lately: r.lately, runtimeFault: r.runtime.fault(ctx, time.Now())}
	if self.gauges, err = measure(r.config.Dir); err != nil {
		return err
	}
	self.network = networkFacts(r.cluster.View(), r.config.IP)
	entry, exists := view.Get(r.cluster.View(), core.Nodes, "", r.config.Name)
	if exists && entry.Object.Spec.PodCIDR != "" {
		r.once.Do(func() {
			// Pods are admitted against this, and so it must not lag behind the machine.
			r.first = entry.Object.DeepCopy()
			self.describe(r.first, time.Now())
			close(r.ranged)
		})
		if self.ready, err = r.networkOn(ctx, entry.Object.Spec.PodCIDR); err != nil {
			return err
		}
	}
	if changes := self.decide(entry, time.Now()); len(changes) > 0 {
		_, err = r.cluster.Commit(ctx, changes...)
	}
	return err
}

// networkOn reports whether the pod network is up, and first moves it to a range if it is on another.
func (r *Registrar) networkOn(ctx context.Context, podCIDR string) (bool, error) {
	select {
	case <-r.networkReady:
	default:
		return false, nil
	}
	if podCIDR == r.podCIDR {
		return true, nil
	}
	cidr, err := netip.ParsePrefix(podCIDR)
	if err == nil {
		err = r.move(ctx, cidr)
	}
	if err != nil {
		return false, fmt.Errorf("moving the pod network from %s to %s: %w", r.podCIDR, podCIDR, err)
	}
	r.podCIDR = podCIDR
	return true, nil
}
