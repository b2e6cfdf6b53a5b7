package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

var tooManyPods = objection{"too many pods", "Too many pods", true}

func insufficient(name corev1.ResourceName) objection {
	return objection{"insufficient " + string(name), "Insufficient " + string(name), true}
}

// given is the objection of a node with that much of a resource: no pod's leaving helps if it could never hold what is wanted.
func (o objection) given(want, allocatable int64) objection {
	o.crowded = want <= allocatable
	return o
}

// filterResources objects once for each resource that the node is short of.
// A pod that requests none of a resource fits even where that one is overbooked.
func filterResources(_ *cluster, p *pod) filter {
	want := p.demand.requested
	others := slices.Sorted(maps.Keys(want.other))
	noCPU, noMemory := insufficient(corev1.ResourceCPU), insufficient(corev1.ResourceMemory)
	short := func(want, used, allocatable int64) bool { return want > 0 && want > allocatable-used }
	return func(n *node) (objections []objection) {
		used := &n.used.requested
		if short(want.pods, used.pods, n.allocatable.pods) {
			objections = append(objections, tooManyPods)
		}
		if short(want.cpu, used.cpu, n.allocatable.cpu) {
			objections = append(objections, noCPU.given(want.cpu, n.allocatable.cpu))
		}
		if short(want.memory, used.memory, n.allocatable.memory) {
			objections = append(objections, noMemory.given(want.memory, n.allocatable.memory))
		}
		for _, name := range others {
			if short(want.other[name], used.other[name], n.allocatable.other[name]) {
				objections = append(objections, insufficient(name).given(want.other[name], n.allocatable.other[name]))
			}
		}
		return objections
	}
}

// scoreRoom favours the nodes that would have the largest share of their cpu and memory left.
func scoreRoom(_ *cluster, p *pod, fit []*node) []int64 {
	return rateEach(fit, func(n *node) int64 {
		cpu, memory := n.shares(&n.used.presumed, &p.demand.presumed)
		return maxScore - (cpu+memory)/2
	})
}

// scoreBalance favours the nodes whose cpu and memory would be equally full, so that neither is stranded by the other.
func scoreBalance(_ *cluster, p *pod, fit []*node) []int64 {
	if p.demand.requested.cpu == 0 && p.demand.requested.memory == 0 {
		return nil
	}
	return rateEach(fit, func(n *node) int64 {
		cpu, memory := n.shares(&n.used.requested, &p.demand.requested)
		return maxScore - (max(cpu, memory)-min(cpu, memory))/2
	})
}

// shares gives how much of the node's cpu and memory two amounts take together, from 0 to maxScore.
func (n *node) shares(a, b *amounts) (cpu, memory int64) {
	return share(a.cpu+b.cpu, n.allocatable.cpu), share(a.memory+b.memory, n.allocatable.memory)
}

func share(part, whole int64) int64 {
	if part >= whole {
		return maxScore
	}
	return maxScore * part / whole
}
