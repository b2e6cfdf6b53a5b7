// Package routing makes a node's iptables carry traffic from each Service's addresses and node ports to its
// endpoints.
//
// All its rules are in the nat table:
//
//	PREROUTING, OUTPUT → ENTRY → ADDRESSES  a rule for each address and port → A or L, X, or S
//	                           → NODEPORTS  a rule for each node port        → X
//	S  admits a load balancer's source ranges → X
//	X  applies the external traffic policy    → A, L or H
//	A  picks among all endpoints              → E, or REFUSE
//	L  picks among this node's endpoints      → E, or REFUSE, or DROP
//	H  does so for the host's 127.0.0.1      → E, or REFUSE
//	E  translates to one endpoint; for most on other nodes, the rule that picks it does
//
// To masquerade, refuse or drop is only decided here, as a netfilter.Fate; podnet's rules carry it out.
package routing

import (
	"context"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"wake/agent/netfilter"
	"wake/projections/view"
	"wake/schemas/event"
)

// Config is what the rules depend on besides the cluster's objects.
type Config struct {
	NodeIP               netip.Addr
	PodCIDR, ServiceCIDR netip.Prefix
}

// Link is the part of the agent's link to the cluster that routing uses.
type Link interface {
	Node() string
	Observe(func(v *view.View, changes []view.Change))
	Routed(seq event.Seq)
}

// Run keeps the rules in step with the link's view until ctx ends, and then leaves them in place, so that
// traffic flows while the agent is down.
func Run(ctx context.Context, l Link, c Config) error {
	checks := time.NewTicker(netfilter.CheckInterval)
	defer checks.Stop()
	follow(ctx, l, c, checks.C)
	return nil
}

// Clean removes every rule that Run made.
func Clean(ctx context.Context) error { return section.Remove(ctx) }

// follow writes each change at once. Those that arrive during a write are made together by the next.
func follow(ctx context.Context, l Link, c Config, checks <-chan time.Time) {
	t := &table{site: site{c, l.Node()}, services: map[types.NamespacedName]ruleset{}, health: healthChecks{}}
	defer t.health.close()
	work := &backlog{ready: make(chan struct{}, 1), changed: sets.New[types.NamespacedName]()}
	l.Observe(work.add)
	var retry <-chan time.Time
	var pause time.Duration
	for {
		select {
		case <-ctx.Done():
			return
		case <-work.ready:
		case <-retry:
		case <-checks:
			t.check(ctx)
		}
		v, changed := work.take()
		if v == nil {
			continue
		}
		if err := t.sync(ctx, v, changed); err == nil {
			retry, pause = nil, 0
			l.Routed(v.Seq())
		} else if ctx.Err() == nil {
			slog.Error("cannot route Services; all rules will be written again", "after", pause, "error", err)
			retry, pause = time.After(pause), min(2*pause+100*time.Millisecond, netfilter.CheckInterval)
		}
	}
}

// backlog is the latest view, and the Services that have changed since it was last taken.
type backlog struct {
	ready   chan struct{}
	mu      sync.Mutex
	view    *view.View
	changed sets.Set[types.NamespacedName]
}

func (b *backlog) add(v *view.View, changes []view.Change) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.view = v
	for _, change := range changes {
		for _, side := range []*view.Any{change.Old, change.New} {
			if name, ok := serviceOf(side); ok {
				b.changed.Insert(name)
			}
		}
	}
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

func (b *backlog) take() (*view.View, sets.Set[types.NamespacedName]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	changed := b.changed
	b.changed = sets.New[types.NamespacedName]()
	return b.view, changed
}

// serviceOf names the Service whose rules depend on an object, if there is one.
func serviceOf(entry *view.Any) (types.NamespacedName, bool) {
	if entry == nil {
		return types.NamespacedName{}, false
	}
	switch obj := entry.Object.(type) {
	case *corev1.Service:
		return types.NamespacedName{Namespace: obj.Namespace, Name: obj.Name}, true
	case *discoveryv1.EndpointSlice:
		return types.NamespacedName{Namespace: obj.Namespace, Name: obj.Labels[discoveryv1.LabelServiceName]}, true
	}
	return types.NamespacedName{}, false
}
