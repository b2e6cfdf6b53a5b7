package isolation

import (
	"maps"
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/reach"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/networking"
	"wake/schemas/nodelink"
)

// work is what has changed since the last sync.
type work struct {
	// rules says that chains may differ, and nodes that the nodes' addresses do.
	rules, nodes bool
	peers        map[event.Subject]bool
	// vacated are the addresses that this node's pods have given up.
	vacated []netip.Addr
}

// backlog gathers work, so that all that arrives during one write is done by the next.
type backlog struct {
	ready chan struct{}
	mu    sync.Mutex
	work  work
}

func newBacklog() *backlog {
	return &backlog{ready: make(chan struct{}, 1), work: work{peers: map[event.Subject]bool{}}}
}

func (b *backlog) add(_ *view.View, changes []view.Change) {
	w := work{peers: map[event.Subject]bool{}}
	for _, c := range changes {
		whole := c.Old == nil || c.New == nil
		switch {
		case c.Kind == networking.NetworkPolicies.Kind, c.Subject == nodelink.DNSPeer:
			w.rules = true
		case c.Kind == core.Pods.Kind:
			w.rules = w.rules || whole || c.Old.Marks.Labels != c.New.Marks.Labels
		case c.Kind == core.Nodes.Kind:
			w.nodes = w.nodes || whole || addressesOf(c.Old) != addressesOf(c.New)
		case c.Kind == nodelink.Peers.Kind:
			w.peers[c.Subject] = true
		}
	}
	if w.rules || w.nodes || len(w.peers) > 0 {
		b.note(w)
	}
}

func addressesOf(node *view.Any) [2]netip.Addr {
	p := reach.OfNode(node.Object.(*corev1.Node))
	return [2]netip.Addr{p.IP, p.Alias}
}

func (b *backlog) note(w work) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.work.rules, b.work.nodes = b.work.rules || w.rules, b.work.nodes || w.nodes
	b.work.vacated = append(b.work.vacated, w.vacated...)
	maps.Copy(b.work.peers, w.peers)
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

func (b *backlog) take() work {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := b.work
	b.work = work{peers: map[event.Subject]bool{}}
	return w
}
