package scheduler

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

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
	placed []seat
	// moves are all the differences from the view, in order: those of binds, of held room, and of preemptions tried out.
	moves []move

	// Nominees' room is first promised and then, from their priority down, held.
	promised, held []seat
	// doomed are the pods that the decision preempts, and allowances what that leaves of disruption budgets.
	doomed     map[*corev1.Pod]bool
	allowances map[event.Subject]int32
	futility   futility

	topologies map[string]*topology
	censuses   map[string]*census
	terms      map[string]*term
	wishes     wishes
	selection  selection
	supplies   supplies
	mounts     mounts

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
	lowest      int32 // the lowest priority of the view's pods on it
}

// pod is a Pod with what it takes of a node.
type pod struct {
	*corev1.Pod
	demand demand
	ports  []hostPort
}

// seat is a pod's room on a node.
type seat struct {
	pod  *pod
	node *node
}

// move takes a seat, by 1, or gives it up, by -1.
type move struct {
	seat
	by int
}

func newPod(p *corev1.Pod) *pod {
	return &pod{Pod: p, demand: demandOf(p), ports: hostPorts(p)}
}

// occupies reports whether the pod takes room on a node, as it does until it has finished or is gone.
func occupies(p *corev1.Pod) bool { return p.Spec.NodeName != "" && !core.PodFinished(p) }

func newCluster(v *view.View) *cluster {
	c := &cluster{
		view: v, byName: map[string]*node{}, doomed: map[*corev1.Pod]bool{}, allowances: map[event.Subject]int32{},
		topologies: map[string]*topology{}, censuses: map[string]*census{}, terms: map[string]*term{},
		wishes:   wishes{bans: map[*term]tally{}, pulls: map[*term]tally{}},
		supplies: supplies{settled: map[event.Subject]need{}, taken: map[*corev1.PersistentVolume]bool{}},
	}
	for entry := range view.List(v, core.Nodes, "") {
		n := &node{Node: entry.Object, index: len(c.nodes), version: entry.Version, taints: taintsOf(entry.Object), lowest: math.MaxInt32}
		n.allocatable.addList(n.Status.Allocatable)
		c.nodes, c.byName[n.Name] = append(c.nodes, n), n
	}
	for entry := range view.List(v, core.Pods, "") {
		if n := c.nodeOf(entry.Object); n != nil {
			c.occupy(newPod(entry.Object), n)
			n.lowest = min(n.lowest, scheduling.PodPriority(entry.Object))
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
	n.used.add(p.demand, 1)
	n.ports = append(n.ports, p.ports...)
	c.recordWishes(p.Pod, n, 1)
}

func (c *cluster) put(s seat) {
	c.occupy(s.pod, s.node)
	c.moves = append(c.moves, move{s, 1})
}

// lift takes a pod off the node on which it is counted.
func (c *cluster) lift(s seat) {
	s.node.used.add(s.pod.demand, -1)
	for _, port := range s.pod.ports {
		i := slices.Index(s.node.ports, port)
		s.node.ports = slices.Delete(s.node.ports, i, i+1)
	}
	c.recordWishes(s.pod.Pod, s.node, -1)
	c.moves = append(c.moves, move{s, -1})
}

// place counts a waiting pod on a node.
func (c *cluster) place(p *pod, n *node) {
	c.put(seat{p, n})
	n.chosen, c.placed, c.futility = true, append(c.placed, seat{p, n}), futility{}
}

// guards keeps a bind or a preemption from landing on a node that was cordoned, tainted or deleted in the meantime.
func (c *cluster) guards() (guards []loop.Guard) {
	for _, n := range c.nodes {
		if n.chosen {
			guards = append(guards, loop.Guard{Subject: core.Nodes.SubjectOf(n), Version: n.version})
		}
	}
	return append(guards, c.claimGuards()...)
}
