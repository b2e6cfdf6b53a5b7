// Package isolation enforces NetworkPolicies on a node's own pods. Package reach says what they mean.
//
// Its rules are in the mangle table. That sees a packet after a Service has translated it and before any masquerade,
// and ahead of the filter table, so that no other section's ACCEPT can come first. They only drop or return:
//
//	FORWARD, INPUT → EGRESS   a rule for each isolated pod → E  what its policies allow, and then DROP
//	FORWARD        → INGRESS  a rule for each isolated pod → I  likewise
//
// The node's own calls to its pods pass neither. A rule names its peers by an ipset, so pods come and go without
// a change of rules. Chains and sets are named for what they mean, and shared by all that mean the same.
package isolation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/agent/netfilter"
	"wake/projections/view"
)

// Config is what the rules depend on besides the cluster's objects.
type Config struct {
	Node                 string
	PodCIDR, ServiceCIDR netip.Prefix
	// RunDir is a folder that, like the kernel's rules, is empty after a boot.
	RunDir string
}

// Cluster is the part of the agent's link that tells of policies, pods and peers.
type Cluster interface {
	View() *view.View
	Observe(func(v *view.View, changes []view.Change))
}

// Network connects pods, and knows nothing of policies.
type Network interface {
	Attach(ctx context.Context, pod *corev1.Pod, netnsPath string) (netip.Addr, error)
	Detach(ctx context.Context, uid types.UID, netnsPath string) error
	Addresses() (map[types.UID]netip.Addr, error)
}

// Enforcer is a pod network in which policies hold.
type Enforcer struct {
	cluster Cluster
	network Network
	backlog *backlog

	mu    sync.Mutex // held while the kernel is written to, and guards what follows
	pods  residents
	table *table
}

// New adopts the pods that are attached already. Their rules stay as they are until Run brings them up to date.
func New(cluster Cluster, network Network, config Config) (*Enforcer, error) {
	addresses, err := network.Addresses()
	if err != nil {
		return nil, err
	}
	e := &Enforcer{cluster: cluster, network: network, backlog: newBacklog(), pods: newResidents(addresses), table: newTable(config)}
	cluster.Observe(e.backlog.add)
	return e, nil
}

// Run keeps the rules in step with the cluster until ctx ends, and then leaves them, so that they hold while the agent is down.
func (e *Enforcer) Run(ctx context.Context) { e.run(ctx, netfilter.CheckInterval) }

func (e *Enforcer) run(ctx context.Context, checkInterval time.Duration) {
	var retry, check <-chan time.Time
	for pause := time.Duration(0); ; {
		e.mu.Lock()
		err := e.sync(ctx)
		if check == nil && e.table.used {
			check = time.After(checkInterval)
		}
		e.mu.Unlock()
		if err == nil {
			retry, pause = nil, 0
		} else if ctx.Err() == nil {
			slog.Error("cannot enforce NetworkPolicies; all rules will be written again", "after", pause, "error", err)
			retry, pause = time.After(pause), min(2*pause+100*time.Millisecond, netfilter.CheckInterval)
		}
		select {
		case <-ctx.Done():
			return
		case <-e.backlog.ready:
		case <-retry:
		case <-check:
			check = nil
			e.mu.Lock()
			e.table.check(ctx)
			e.mu.Unlock()
		}
	}
}

// sync needs mu. It reads the view after the backlog, so that the view is at least as new as all that is in that.
func (e *Enforcer) sync(ctx context.Context) error {
	work := e.backlog.take()
	return e.table.sync(ctx, e.cluster.View(), work, &e.pods)
}

// Attach returns once the pod's rules are in place, and so before any of its containers starts.
func (e *Enforcer) Attach(ctx context.Context, pod *corev1.Pod, netnsPath string) (netip.Addr, error) {
	const pause = 10 * time.Millisecond
	for {
		address, err := e.network.Attach(ctx, pod, netnsPath)
		if err != nil {
			e.release(pod.UID)
			return netip.Addr{}, err
		}
		admitted, err := e.admit(ctx, pod, address)
		if err == nil && admitted {
			return address, nil
		} else if err == nil { // addresses are given out in turn, so the next try gets another
			select {
			case <-time.After(pause):
				continue
			case <-ctx.Done():
				err = errors.New("every free address was another pod's a moment ago")
			}
		}
		err = fmt.Errorf("cannot put the pod under its NetworkPolicies: %w", err)
		return netip.Addr{}, errors.Join(err, e.Detach(context.WithoutCancel(ctx), pod.UID, netnsPath))
	}
}

// admit writes a pod's rules, unless some node may still take the address for another pod's.
func (e *Enforcer) admit(ctx context.Context, pod *corev1.Pod, address netip.Addr) (bool, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	v := e.cluster.View()
	if !e.pods.moveIn(v, pod, address, time.Now()) {
		return false, nil
	}
	e.backlog.note(work{rules: true})
	if err := e.sync(ctx); err != nil && isolated(v, pod) {
		return false, err
	}
	return true, nil
}

// Detach removes a pod's link, and only then its rules.
func (e *Enforcer) Detach(ctx context.Context, uid types.UID, netnsPath string) error {
	if err := e.network.Detach(ctx, uid, netnsPath); err != nil {
		return err
	}
	e.release(uid)
	return nil
}

func (e *Enforcer) release(uid types.UID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if address, ok := e.pods.moveOut(uid, time.Now()); ok && e.table.used {
		e.backlog.note(work{rules: true, vacated: []netip.Addr{address}})
	}
}

// Clean removes every rule and set that an Enforcer with this RunDir made.
func Clean(ctx context.Context, runDir string) error {
	return newTable(Config{RunDir: runDir}).remove(ctx)
}

// marker is a file that exists while the kernel may hold rules, so that a node with no policies need not look.
func (c Config) marker() string { return filepath.Join(c.RunDir, "isolating") }
