package scheduler

import (
	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// cluster is the view plus the binds that the decision has made so far. It lasts for one decision.
// What it works out for one pod, it keeps up to date for the next, since a decision's pods are mostly alike.
type cluster struct {
	view   *view.View
	nodes  []*node
	byName map[string]*node
	placed []placement

	topologies map[string]*topology
	censuses   map[string]*census
	terms      map[string]*term
	wishes     wishes
	selection  selection

	// outcome is reused from pod to pod.
	outcome outcome
}

// node is a Node with what its pods take of it.
type node struct {
	*corev1.Node
	index       int // in cluster.nodes, and in every slice that has a value a node
	version     event.Seq
	chosen      bool
	taints      []corev1.Taint
	allocatable amounts
	used        demand
	ports       []hostPort
}

// pod is a Pod with what it takes of a node.
type pod struct {
	*corev1.Pod
	demand demand
	ports  []hostPort
}

type placement struct {
	pod  *corev1.Pod
	node *node
}

func newPod(p *corev1.Pod) *pod {
	return &pod{Pod: p, demand: demandOf(p), ports: hostPorts(p)}
}

// occupies reports whether the pod takes room on a node, as it does until it has finished or is gone.
func occupies(p *corev1.Pod) bool { return p.Spec.NodeName != "" && !core.PodFinished(p) }

func newCluster(v *view.View) *cluster {
	c := &cluster{
		view: v, byName: map[string]*node{},
		topologies: map[string]*topology{}, censuses: map[string]*census{}, terms: map[string]*term{},
		wishes: wishes{bans: map[*term]tally{}, pulls: map[*term]tally{}},
	}
	for entry := range view.List(v, core.Nodes, "") {
		n := &node{Node: entry.Object, index: len(c.nodes), version: entry.Version, taints: taintsOf(entry.Object)}
		n.allocatable.addList(n.Status.Allocatable)
		c.nodes, c.byName[n.Name] = append(c.nodes, n), n
	}
	for entry := range view.List(v, core.Pods, "") {
		if n := c.nodeOf(entry.Object); n != nil {
			c.occupy(newPod(entry.Object), n)
		}
	}
	return c
}

// nodeOf finds the node on which a pod of the view takes room, or nil.
func (c *cluster) nodeOf(p *corev1.Pod) *node {
	if !occupies(p) {
		return nil
	}
	return c.byName[p.Spec.NodeName]
}

func (c *cluster) occupy(p *pod, n *node) {
	n.used.add(p.demand)
	n.ports = append(n.ports, p.ports...)
	c.recordWishes(p.Pod, n)
}

// place counts a waiting pod on a node.
func (c *cluster) place(p *pod, n *node) {
	c.occupy(p, n)
	n.chosen = true
	c.placed = append(c.placed, placement{p.Pod, n})
}

// guards keeps a bind from landing on a node that was cordoned, tainted or deleted in the meantime.
func (c *cluster) guards() (guards []loop.Guard) {
	for _, n := range c.nodes {
		if n.chosen {
			guards = append(guards, loop.Guard{Subject: core.Nodes.SubjectOf(n), Version: n.version})
		}
	}
	return guards
}
