package scheduler

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
)

// topology divides the nodes into domains, such as zones, by their value of one label.
type topology struct {
	domainOf []int // by node
	domains  int
}

// unlabelled is the domain of a node without the label.
const unlabelled = -1

func (c *cluster) topology(label string) *topology {
	if t, ok := c.topologies[label]; ok {
		return t
	}
	t, domains := &topology{domainOf: make([]int, len(c.nodes))}, map[string]int{}
	for i, n := range c.nodes {
		value, ok := n.Labels[label]
		if !ok {
			t.domainOf[i] = unlabelled
			continue
		}
		if _, known := domains[value]; !known {
			domains[value] = len(domains)
		}
		t.domainOf[i] = domains[value]
	}
	t.domains = len(domains)
	c.topologies[label] = t
	return t
}

func (t *topology) includes(n *node) bool { return t.domainOf[n.index] != unlabelled }

// tally is a number of pods for each domain of a topology.
type tally struct {
	*topology
	pods []int
}

func (t *topology) newTally() tally { return tally{t, make([]int, t.domains)} }

// sum adds up counts by node into counts by domain.
func (t *topology) sum(byNode []int) tally {
	sum := t.newTally()
	for i, domain := range t.domainOf {
		if domain != unlabelled {
			sum.pods[domain] += byNode[i]
		}
	}
	return sum
}

func (t tally) add(n *node, pods int) {
	if t.includes(n) {
		t.pods[t.domainOf[n.index]] += pods
	}
}

// near counts the pods in the node's domain. A node in no domain is near none.
func (t tally) near(n *node) int {
	if !t.includes(n) {
		return 0
	}
	return t.pods[t.domainOf[n.index]]
}

// census counts some set of pods on each node.
type census struct {
	byNode []int
	moves  int // how many of cluster.moves it has looked at
}

// count gives, by node, the number of pods that match. Equal names must mean the same set of pods.
// candidates need only include every match in the view, and is read once in a decision.
func (c *cluster) count(name string, candidates iter.Seq[podEntry], matches func(*corev1.Pod) bool) []int {
	known, ok := c.censuses[name]
	if !ok {
		known = &census{byNode: make([]int, len(c.nodes))}
		c.censuses[name] = known
		for entry := range candidates {
			if n := c.nodeOf(entry.Object); n != nil && matches(entry.Object) {
				known.byNode[n.index]++
			}
		}
	}
	for _, m := range c.moves[known.moves:] {
		if matches(m.pod.Pod) {
			known.byNode[m.node.index] += m.by
		}
	}
	known.moves = len(c.moves)
	return known.byNode
}
