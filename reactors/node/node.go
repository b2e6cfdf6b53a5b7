// Package node keeps Nodes usable: it gives each a range of pod addresses, mirrors its conditions as taints,
// and deletes the pods of one that is gone. A node that is down also gets a NoExecute taint, unless most are down.
//
// All Nodes are written under one key, so that those created together get different ranges from one decision
// and do not race for the same claim. The pods of a missing node are deleted under that node's own key.
package node

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
)

type nodeEntry = view.Entry[*corev1.Node]

// allNodes is the key under which Nodes are written.
var allNodes loop.Key

// New makes the reactor. podCIDR is the whole cluster's IPv4 range.
func New(podCIDR netip.Prefix) loop.Reactor {
	return loop.Reactor{
		Name: "node", Version: 2, Keys: keys, Independent: true,
		Decide: func(in loop.Input) loop.Decision {
			if in.Key == allNodes {
				return keepNodes(in, podCIDR)
			}
			return deleteStranded(in)
		},
	}
}

func keys(v *view.View, c view.Change) []loop.Key {
	if _, node, ok := view.Objects(c, core.Nodes); ok {
		switch {
		case node == nil:
			return []loop.Key{allNodes, c.Subject}
		case c.Old == nil, node.Spec.PodCIDR == "", len(outOfStep(node)) > 0, !core.NodeReady(node), len(core.EvictingTaints(node)) > 0:
			return []loop.Key{allNodes}
		}
	}
	if _, pod, _ := view.Objects(c, core.Pods); pod != nil && pod.Spec.NodeName != "" {
		if node := core.Nodes.Subject("", pod.Spec.NodeName); v.Lookup(node) == nil {
			return []loop.Key{node}
		}
	}
	return nil
}

func keepNodes(in loop.Input, podCIDR netip.Prefix) (d loop.Decision) {
	free, down := newRanges(in.View, podCIDR), survey(in)
	for have := range view.List(in.View, core.Nodes, "") {
		changes := retaint(have, in.Now)
		// Each change holds those before it.
		node := func() *corev1.Node {
			if len(changes) == 0 {
				return have.Object
			}
			return changes[len(changes)-1].Object.(*corev1.Node)
		}
		evicting, again := down.retaint(in, node(), have.Facts)
		if changes = append(changes, evicting...); !again.IsZero() {
			d.WakeBy(again)
		}
		changes = append(changes, date(node(), have.Facts, in.Now)...)
		if have.Object.Spec.PodCIDR == "" {
			changes = append(changes, free.assign(node(), have.Facts, in.Now)...)
		}
		if len(d.Changes)+len(changes) > loop.MaxChanges {
			break
		}
		d.Add(changes...)
	}
	return d
}
