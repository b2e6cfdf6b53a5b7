package scheduler

import (
	"math/rand/v2"
	"slices"

	scheduling "k8s.io/component-helpers/scheduling/corev1"
)

// A pod for which others are being preempted is nominated to their node. Until it is bound, the room is held for it
// against every pod of its own priority or lower, or the victims' replacements would take it back.
// So it is for a pod that waits for its volumes.

// nominees lists the waiting pods that have a node's promise, the highest priority first.
func (c *cluster) nominees(queue []podEntry) (all []seat) {
	for _, entry := range queue {
		if n, ok := c.byName[entry.Object.Status.NominatedNodeName]; ok {
			all = append(all, seat{newPod(entry.Object), n})
		}
	}
	slices.SortStableFunc(all, func(a, b seat) int { return byPriority(a.pod.Pod, b.pod.Pod) })
	return all
}

// beginTurn holds the room of all the nominees that a pod must respect, which leaves out its own.
func (c *cluster) beginTurn(p *pod) {
	for len(c.promised) > 0 && scheduling.PodPriority(c.promised[0].pod.Pod) >= scheduling.PodPriority(p.Pod) {
		c.hold(c.promised[0])
		c.promised = c.promised[1:]
	}
	if i := slices.IndexFunc(c.held, func(s seat) bool { return s.pod.Pod == p.Pod }); i >= 0 {
		c.lift(c.held[i])
		c.held, c.futility = slices.Delete(c.held, i, i+1), futility{}
	}
}

func (c *cluster) hold(s seat) {
	c.put(s)
	c.held, c.futility = append(c.held, s), futility{}
}

// settle picks among the nodes that fit, and says why. A nominee goes where room was made for it, if it can.
func (c *cluster) settle(p *pod, o *outcome, random *rand.Rand) (*node, string) {
	if n, ok := c.byName[p.Status.NominatedNodeName]; ok && slices.Contains(o.fit, n) {
		if awaitedSince(p.Pod) != nil {
			return n, "its volumes are ready for " + n.Name
		}
		return n, "pods of lower priority have left " + n.Name + " to it"
	}
	best := c.choose(p, o.fit, random)
	return best, o.whyChosen(best)
}
